#include <rapidcheck.h>

#include "engine/base/units.h"
#include "engine/storage/s3/upload.h"
#include "tests/engine/s3/scripted_store.h"

namespace stoker::s3 {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class S3Write : public ScriptedStore {
 protected:
  Task<WriteOutcome> write_small() { return storage->write(kPath, small, spec); }
  Task<WriteOutcome> write_two_parts() {
    spec.request_bytes = 5 * kMiB;
    spec.replace = true;
    return storage->write(kPath, large, spec);
  }

  static constexpr const char* kAbort = "DELETE /bucket/data/object?uploadId=u%2F1";
  const Answer begun =
      answer(200, "<InitiateMultipartUploadResult><UploadId>u/1</UploadId></InitiateMultipartUploadResult>");
  const Answer part_taken = answer(200, "", "ETag: \"tag\"\r\n");
  const Answer completed = answer(200, "<CompleteMultipartUploadResult/>");
  const Answer four_bytes_there = cut(answer(200, "data"), 4);

  TextContent small{"data"};
  RandomContent large{1, 5 * kMiB + 3};
  WriteSpec spec;
};

TEST_F(S3Write, ARetrySendsTheSameBytesAndCountsThemOnce) {
  server.expect({begun, part_taken, error_answer(503, "SlowDown"), {""}, part_taken, completed});
  const WriteOutcome outcome = loop.run(write_two_parts());
  EXPECT_TRUE(outcome.finished);
  EXPECT_EQ(outcome.bytes, large.size());
  EXPECT_EQ(meter.totals().write_bytes, large.size());
  EXPECT_GT(outcome.syncing, 0ns);

  const std::vector<Seen> seen = server.seen();
  ASSERT_EQ(seen.size(), 6);
  std::string expected(large.size(), '\0');
  large.fill(0, std::as_writable_bytes(std::span(expected)));
  EXPECT_TRUE(seen[1].body + seen[4].body == expected);
  EXPECT_THAT(seen[5].body, HasSubstr("<PartNumber>2</PartNumber><ETag>\"tag\"</ETag>"));
}

TEST_F(S3Write, A200ThatCarriesAnErrorIsNoSuccess) {
  server.expect(
      {begun, part_taken, part_taken, error_answer(200, "InternalError"), answer(200, "  \n"), completed});
  EXPECT_TRUE(loop.run(write_two_parts()).finished);
  EXPECT_EQ(statistic("retries"), 2);

  server.expect({begun, part_taken, part_taken, error_answer(200, "InvalidPart"), answer(204)});
  EXPECT_THAT(error_of(write_two_parts()), HasSubstr("200 InvalidPart"));
  EXPECT_EQ(requests().back(), kAbort);
}

TEST_F(S3Write, AFailedPartAbortsTheUpload) {
  server.expect({begun, error_answer(507, "XMinioStorageFull", "disk full"), answer(204)});
  EXPECT_THAT(error_of(write_two_parts()), HasSubstr("disk full"));
  EXPECT_THAT(requests(), ElementsAre(StartsWith("POST"), HasSubstr("partNumber=1"), kAbort));
}

TEST_F(S3Write, ACancelledUploadIsAborted) {
  server.expect({begun, {"", true}, answer(204)});
  loop.every(5ms, [this] {
    if (requests().size() == 2) loop.cancel();
  });
  EXPECT_THROW(loop.run(write_two_parts()), Stopped);
  EXPECT_EQ(requests().back(), kAbort);
}

TEST_F(S3Write, AnUploadThatIsGivenUpIsAborted) {
  server.expect({begun, part_taken, answer(204)});
  /// Time runs out as the last byte of the first part is made.
  class LastMoment final : public Content {
   public:
    LastMoment(Loop& loop, WriteSpec& spec) : loop_(loop), spec_(spec) {}
    uint64_t size() const override { return 6 * kMiB; }
    void fill(uint64_t offset, std::span<std::byte> out) override {
      if (offset + out.size() == 5 * kMiB) spec_.give_up_at = loop_.now();
    }

   private:
    Loop& loop_;
    WriteSpec& spec_;
  } content(loop, spec);
  spec = {.request_bytes = 5 * kMiB, .replace = true};
  const WriteOutcome outcome = loop.run(storage->write(kPath, content, spec));
  EXPECT_FALSE(outcome.finished);
  EXPECT_EQ(outcome.bytes, 5 * kMiB);
  EXPECT_EQ(requests().back(), kAbort);
}

TEST_F(S3Write, AStoreThatIgnoresTheConditionIsAlwaysAskedFirst) {
  server.expect({answer(404), answer(200), answer(200)});
  loop.run(write_small());
  server.expect({four_bytes_there});
  EXPECT_THAT(error_of(write_small()), HasSubstr("already exists"));
  EXPECT_THAT(requests(), ElementsAre(StartsWith("HEAD")));
}

TEST_F(S3Write, AStoreThatHonoursTheConditionGetsOneRequestAnObject) {
  server.expect({answer(404), answer(200), error_answer(412, "PreconditionFailed")});
  loop.run(write_small());
  EXPECT_THAT(server.seen()[1].head, Not(HasSubstr("if-none-match")));
  EXPECT_EQ(meter.totals().write_bytes, 4);

  server.expect({error_answer(412, "PreconditionFailed")});
  EXPECT_THAT(error_of(write_small()), HasSubstr("already exists"));
  EXPECT_THAT(server.seen()[0].head, HasSubstr("if-none-match: *\r\n"));

  // The first attempt's answer is lost, and the second finds an object: ours, and then another's.
  server.expect({{""}, error_answer(412, "PreconditionFailed"), four_bytes_there, answer(200, "data")});
  EXPECT_TRUE(loop.run(write_small()).finished);
  server.expect({{""}, error_answer(412, "PreconditionFailed"), four_bytes_there, answer(200, "mine")});
  EXPECT_THAT(error_of(write_small()), HasSubstr("already exists"));
}

TEST_F(S3Write, RemovingNeverAimsAtTheBucket) {
  EXPECT_FALSE(loop.run(storage->remove("s3://bucket/")));
  EXPECT_TRUE(requests().empty());
}

TEST(S3Parts, AlwaysFitTheLimitsOfS3) {
  EXPECT_EQ(part_bytes_for(14 * kGiB, 0), 32 * kMiB);
  EXPECT_TRUE(rc::check([] {
    const auto size = *rc::gen::inRange<uint64_t>(0, 45 * kTiB) >> *rc::gen::inRange(0, 40);
    const uint64_t part =
        part_bytes_for(size, *rc::gen::inRange<uint64_t>(0, 8 * kGiB) >> *rc::gen::inRange(0, 20));
    RC_ASSERT(part >= 5 * kMiB);
    RC_ASSERT(part <= 5 * kGiB);
    RC_ASSERT(divide_up(size, part) <= 10'000U);
  }));
}

}  // namespace
}  // namespace stoker::s3
