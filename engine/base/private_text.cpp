#include "engine/base/private_text.h"

#include <fmt/format.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <map>
#include <mutex>
#include <optional>
#include <random>
#include <set>
#include <span>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/text.h"

namespace stoker {
namespace {

constexpr std::string_view kHiddenMark = "[hidden ";
constexpr size_t kDigestDigits = 8;
constexpr std::string_view kBlanks = " \t\r\n";
constexpr std::string_view kStars = "***";

bool is_name_letter(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

bool is_program_name(std::string_view word) {
  return !word.empty() && !word.starts_with('-') && std::ranges::all_of(word, [](char c) {
    return is_name_letter(c) || std::string_view("./+-").find(c) != std::string_view::npos;
  });
}

size_t name_length(std::string_view text) {
  return std::ranges::find_if_not(text, is_name_letter) - text.begin();
}

std::string random_salt() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

/// No result holds the machine's id. A container may have none; its digests then last for one process.
const std::string& host_key() {
  static const std::string key = [] {
    const std::string id = try_read_file("/etc/machine-id").value_or("");
    return id.size() == 32 ? id : random_salt();
  }();
  return key;
}

std::string hidden_mark_of(std::string_view text) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  const std::string message = fmt::format("stoker command\n{}", text);
  HMAC(EVP_sha256(), host_key().data(), static_cast<int>(host_key().size()),
       reinterpret_cast<const unsigned char*>(message.data()), message.size(), digest.data(), nullptr);
  return fmt::format("{}{:02x}]", kHiddenMark, fmt::join(std::span(digest).first(kDigestDigits / 2), ""));
}

bool is_hidden_mark(std::string_view text) {
  return text.size() == kHiddenMark.size() + kDigestDigits + 1 && text.starts_with(kHiddenMark) &&
         text.ends_with(']');
}

/// The first word, if it is plainly a name. What follows `NAME=value` may be the rest of an unquoted
/// password.
std::string program_of(std::string_view command) {
  const std::string_view word = command.substr(0, command.find_first_of(" \t\r\n;&|<>"));
  return std::string(is_program_name(word) ? word : "sh");
}

/// Where a word of a command line holds a command: `--power=cmd:` + text + `,interval=5s`.
struct CommandSpan {
  size_t start = 0;
  size_t length = 0;
  bool has_program = true;  ///< otherwise it is only a program's arguments
};

std::optional<CommandSpan> power_command_span(std::string_view word, size_t start) {
  const size_t colon = word.find(':', start);
  const std::string kind = lower(word.substr(start, colon - start));
  if (colon == std::string_view::npos || (kind != "cmd" && kind != "command")) return std::nullopt;
  std::string_view command = word.substr(colon + 1);
  for (size_t comma = 0; (comma = command.rfind(',')) != std::string_view::npos;) {
    const std::vector<std::string> setting = split(lower(command.substr(comma + 1)), "=");
    if (setting.size() != 2 || (setting[0] != "scope" && setting[0] != "interval" && setting[0] != "unit"))
      break;
    command = command.substr(0, comma);
  }
  return CommandSpan{colon + 1, command.size()};
}

std::optional<CommandSpan> command_span(std::string_view word) {
  const size_t start = word.find('=') + 1;
  const std::string_view flag = word.substr(0, start);
  if (flag == "--between-phases=") return CommandSpan{start, word.size() - start};
  // These may hold a launch agent's command, or the value of a variable.
  if (flag == "--mpi-params=") return CommandSpan{start, word.size() - start, false};
  if (flag == "--probe=") {
    const size_t equals = word.find('=', start);
    const bool is_named =
        equals != std::string_view::npos && is_program_name(word.substr(start, equals - start));
    return is_named ? CommandSpan{equals + 1, word.size() - equals - 1}
                    : CommandSpan{start, word.size() - start, false};
  }
  return flag == "--power=" ? power_command_span(word, start) : std::nullopt;
}

std::string with_span_hidden(std::string word, const std::optional<CommandSpan>& span) {
  if (!span) return word;
  const std::string text = word.substr(span->start, span->length);
  if (!span->has_program && (text.empty() || is_hidden_mark(text))) return word;
  return word.replace(span->start, span->length,
                      span->has_program ? hide_command(text) : hidden_mark_of(text));
}

/// Adds the values of the variables that the text names. A value may be a command that names more.
std::string with_variables(std::string text) {
  std::set<std::string> seen;
  for (size_t at = text.find('$'); at != std::string::npos; at = text.find('$', at + 1)) {
    const std::string_view rest = std::string_view(text).substr(at + (text[at + 1] == '{' ? 2 : 1));
    const std::string name(rest.substr(0, name_length(rest)));
    const char* value = std::getenv(name.c_str());
    if (value != nullptr && seen.insert(name).second) text += fmt::format(";{}", value);
  }
  return text;
}

/// The words of a command that may be secret: all but its programs and the plain words that it echoes.
std::vector<std::string> private_words(std::string_view command) {
  std::vector<std::string> found;
  for (const std::string& statement : split(with_variables(std::string(command)), ";\n")) {
    const bool only_echoes = statement.starts_with("echo ") && statement.find('|') == std::string::npos;
    for (std::string& word : split(statement, " \t\r'\"")) {
      const bool is_plain =
          word.size() <= 3 || word.find_first_not_of("abcdefghijklmnopqrstuvwxyz") == std::string::npos;
      if (!only_echoes || !is_plain) found.push_back(std::move(word));
    }
  }
  std::erase(found, program_of(trim(command)));
  return found;
}

/// Where a text holds a secret, as the start and the length.
using SecretSpan = std::pair<size_t, size_t>;

/// As in s3://KEY:SECRET@bucket. Such a secret may hold slashes; a port is all digits.
std::optional<SecretSpan> url_login(std::string_view text, size_t from) {
  for (size_t mark = from; (mark = text.find("://", mark)) != std::string_view::npos;) {
    mark += 3;
    const std::string_view url = text.substr(mark, text.find_first_of(kBlanks, mark) - mark);
    const size_t colon = url.find_first_of(":/[");
    const size_t at_sign = url.rfind('@');
    if (at_sign == std::string_view::npos || colon > at_sign || url[colon] != ':') continue;
    const size_t after_port = url.find_first_not_of("0123456789", colon + 1);
    if (after_port == colon + 1 || url[after_port] != '/') return SecretSpan{mark, at_sign};
  }
  return std::nullopt;
}

/// A command may take its password from a variable, as in password=$BMC_PASSWORD.
std::optional<SecretSpan> assigned_secret(std::string_view text, size_t from) {
  static const std::array kNames = {
      "access_key_id", "access_key", "session_token", "access_token", "auth_token", "milvus_token", "?token",
      "&token",        "password",   "passwd",        "secret",       "secret_key", "api_key",      "apikey"};
  for (size_t equals = from; (equals = text.find('=', equals)) != std::string_view::npos; ++equals) {
    const size_t tail = std::min<size_t>(equals, 16);
    const std::string before = replace_all(lower(text.substr(equals - tail, tail)), "-", "_");
    if (std::ranges::none_of(kNames, [&](const char* name) { return before.ends_with(name); })) continue;
    const size_t start = text.find_first_not_of('"', equals + 1);
    if (start == std::string_view::npos || text[start] == '$') continue;
    return SecretSpan{start, std::min(text.find_first_of(" \t\r\n,&", start), text.size()) - start};
  }
  return std::nullopt;
}

/// It takes a tenth of a second on purpose, so each answer is kept.
std::string salted_scrypt(std::string_view text, const std::string& salt) {
  static std::mutex mutex;
  static std::map<std::string, std::string> known;
  const std::lock_guard lock(mutex);
  std::string& hash = known[fmt::format("{}${}", salt, text)];
  if (!hash.empty()) return hash;
  constexpr uint64_t kCost = 1 << 15;
  constexpr uint64_t kBlockSize = 8;
  std::array<unsigned char, 4> digest{};
  if (EVP_PBE_scrypt(text.data(), text.size(), reinterpret_cast<const unsigned char*>(salt.data()),
                     salt.size(), kCost, kBlockSize, 1, 256 * kCost * kBlockSize, digest.data(),
                     digest.size()) != 1) {
    throw Failure("OpenSSL cannot compute scrypt.", "Check that this process may use 64 MiB more memory.");
  }
  return hash = fmt::format("{}${:02x}", salt, fmt::join(digest, ""));
}

}  // namespace

std::string hide_command(std::string_view command) {
  const std::string_view text = trim(command);
  const std::string program = program_of(text);
  const bool is_hidden = text.starts_with(program + " ") && is_hidden_mark(text.substr(program.size() + 1));
  if (text.empty() || text == program || is_hidden) return std::string(command);
  return fmt::format("{} {}", program, hidden_mark_of(text));
}

std::string hide_power_command(const std::string& source) {
  return with_span_hidden(source, power_command_span(source, 0));
}

std::vector<std::string> hide_commands(std::vector<std::string> arguments) {
  for (std::string& word : arguments) word = with_span_hidden(word, command_span(word));
  return arguments;
}

std::vector<std::string> strip_commands(std::vector<std::string> arguments) {
  arguments = hide_commands(std::move(arguments));
  for (std::string& word : arguments) {
    const size_t mark = word.find(kHiddenMark);
    if (mark != std::string::npos && command_span(word)) word.erase(mark + kHiddenMark.size(), kDigestDigits);
  }
  return arguments;
}

std::vector<std::string> commands_in(const std::vector<std::string>& arguments) {
  std::vector<std::string> commands;
  for (const std::string& word : arguments) {
    const auto span = command_span(word);
    if (span && with_span_hidden(word, span) != word)
      commands.push_back(word.substr(span->start, span->length));
  }
  return commands;
}

std::string hide_echoes(std::string_view output, std::string_view command) {
  // A program may repeat only a part of a word, as of -pSECRET or admin:SECRET@host.
  constexpr size_t kPiece = 4;
  std::set<std::string, std::less<>> pieces;
  for (const std::string& word : private_words(command)) {
    for (size_t at = 0; at == 0 || at + kPiece <= word.size(); ++at) pieces.insert(word.substr(at, kPiece));
    for (const std::string& part : split(word, "=:@/,")) pieces.insert(part);
  }
  const std::string program = program_of(trim(command));
  std::string hidden;
  while (!output.empty()) {
    const std::string_view word = output.substr(0, std::max<size_t>(1, output.find_first_of(kBlanks)));
    const std::vector<std::string> parts = split(word, "=:@/,.'\"");
    bool repeats = std::ranges::any_of(parts, [&](const std::string& part) { return pieces.contains(part); });
    for (size_t at = 0; at == 0 || at + kPiece <= word.size(); ++at)
      repeats = repeats || pieces.contains(word.substr(at, kPiece));
    hidden += repeats && word != program && word != program + ":" ? kStars : word;
    output.remove_prefix(word.size());
  }
  return hide_credentials(std::move(hidden));
}

std::string last_words(std::string_view output, std::string_view command) {
  constexpr size_t kMostKept = 1000;
  // The cut may fall within a secret, so the word that it falls in goes too.
  const size_t cut = output.size() > kMostKept ? output.find_first_of(kBlanks, output.size() - kMostKept) : 0;
  return hide_echoes(trim(output.substr(std::min(cut, output.size()))), command);
}

bool assigns_credential(std::string_view text) { return assigned_secret(text, 0).has_value(); }

bool holds_credential(std::string_view text) { return url_login(text, 0) || assigned_secret(text, 0); }

std::string hide_credentials(std::string text) {
  for (const auto find : {url_login, assigned_secret}) {
    for (auto secret = find(text, 0); secret; secret = find(text, secret->first + kStars.size()))
      text.replace(secret->first, secret->second, kStars);
  }
  return text;
}

std::string password_hash(std::string_view text) {
  static const std::string salt = random_salt();
  return salted_scrypt(text, salt);
}

bool matches_password_hash(std::string_view text, std::string_view hash) {
  const size_t dollar = hash.find('$');
  return dollar != std::string_view::npos && salted_scrypt(text, std::string(hash.substr(0, dollar))) == hash;
}

}  // namespace stoker
