#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

// The bytes of an object as a function of their offset, so that no object is ever held whole.
namespace stoker {

/// What is written. Calls mostly ascend; after a retry, or for parallel parts, they may not.
/// One thread calls at a time. Equal offsets must give equal bytes.
class Content {
 public:
  virtual ~Content() = default;
  virtual uint64_t size() const = 0;
  virtual void fill(uint64_t offset, std::span<std::byte> out) = 0;
};

/// Where read bytes go, in order, on the loop's thread. It may throw to end the read.
class Sink {
 public:
  virtual ~Sink() = default;
  virtual void take(uint64_t offset, std::span<const std::byte> bytes) = 0;
};

/// Incompressible bytes that no other seed shares.
class RandomContent final : public Content {
 public:
  RandomContent(uint64_t seed, uint64_t size) : seed_(seed), size_(size) {}
  uint64_t seed() const { return seed_; }
  uint64_t size() const override { return size_; }
  void fill(uint64_t offset, std::span<std::byte> out) override;

 private:
  uint64_t seed_;
  uint64_t size_;
};

class TextContent final : public Content {
 public:
  explicit TextContent(std::string text) : text_(std::move(text)) {}
  uint64_t size() const override { return text_.size(); }
  void fill(uint64_t offset, std::span<std::byte> out) override;

 private:
  std::string text_;
};

class TextSink final : public Sink {
 public:
  void take(uint64_t offset, std::span<const std::byte> bytes) override;
  std::string text;
};

/// --verify: throws a Failure that names the file and the first byte that differs from what was written.
class Verifier final : public Sink {
 public:
  Verifier(Content& expected, std::string path) : expected_(expected), path_(std::move(path)) {}
  void take(uint64_t offset, std::span<const std::byte> bytes) override;

 private:
  Content& expected_;
  std::string path_;
};

}  // namespace stoker
