#pragma once

namespace stoker {

/// A queue whose links live in its members, so that joining and leaving allocate nothing.
template <typename Member>
class Chain {
 public:
  class Link {
   public:
    /// Does nothing to a link that is in no chain.
    void leave() {
      if (member_ == nullptr) return;
      previous_->next_ = next_;
      next_->previous_ = previous_;
      member_ = nullptr;
    }

   private:
    friend class Chain;
    Member* member_ = nullptr;
    Link* previous_ = nullptr;
    Link* next_ = nullptr;
  };

  Chain() { ends_.previous_ = ends_.next_ = &ends_; }
  Chain(const Chain&) = delete;

  /// Null if there is none.
  Member* first() const { return ends_.next_->member_; }

  void append(Member& member, Link& link) {
    link.member_ = &member;
    link.previous_ = ends_.previous_;
    link.next_ = &ends_;
    ends_.previous_->next_ = &link;
    ends_.previous_ = &link;
  }

 private:
  Link ends_;
};

}  // namespace stoker
