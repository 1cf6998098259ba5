#include "reporting/system/pdf.h"

#include <fmt/core.h>
#include <hpdf.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "engine/base/error.h"
#include "reporting/system/outline.h"

namespace stoker {
namespace {

// A4, in points.
constexpr float kPageWidth = 595;
constexpr float kPageHeight = 842;
constexpr float kPageMargin = 56;
constexpr float kLabelWidth = 110;

constexpr const char* kPdfCreator = "Stoker system description";

/// Every reader has the standard fonts, but they hold only Western letters. Others become "<U+4E2D>".
std::string to_western(std::string_view utf8) {
  constexpr std::u32string_view kFrom0x80 = U"€ ‚ƒ„…†‡ˆ‰Š‹Œ Ž  ‘’“”•–—˜™š›œ žŸ";
  std::string text;
  for (size_t i = 0; i < utf8.size();) {
    char32_t code = static_cast<unsigned char>(utf8[i++]);
    int more = code >= 0xF0 ? 3 : code >= 0xE0 ? 2 : code >= 0xC0 ? 1 : 0;
    const auto continues = [&] { return i < utf8.size() && (utf8[i] & 0xC0) == 0x80; };
    if (more > 0 && continues()) code &= 0x3FU >> more;
    for (; more > 0 && continues(); --more) code = code << 6 | (utf8[i++] & 0x3F);
    if (code < 0x20) {
      text += ' ';
    } else if (code < 0x7F || (code >= 0xA0 && code <= 0xFF)) {
      text += static_cast<char>(code);
    } else if (const size_t at = kFrom0x80.find(code); at != std::u32string_view::npos) {
      text += static_cast<char>(0x80 + at);
    } else {
      text += fmt::format("<U+{:04X}>", static_cast<uint32_t>(code));
    }
  }
  return text;
}

class PdfWriter {
 public:
  PdfWriter() : document_(HPDF_New(nullptr, nullptr), HPDF_Free) {
    if (!document_) throw Failure("cannot start a PDF: out of memory.");
    HPDF_SetInfoAttr(document_.get(), HPDF_INFO_CREATOR, kPdfCreator);
    regular_ = HPDF_GetFont(document_.get(), "Helvetica", "WinAnsiEncoding");
    bold_ = HPDF_GetFont(document_.get(), "Helvetica-Bold", "WinAnsiEncoding");
    new_page();
  }

  void heading(const std::string& text, float size) {
    constexpr float kRoomForSomeRows = 70;
    if (y_ < kPageMargin + kRoomForSomeRows) new_page();
    y_ -= size;
    paragraph(text, bold_, size, kPageMargin);
    y_ -= 5;
    HPDF_Page_SetGrayStroke(page_, 0.7F);
    HPDF_Page_MoveTo(page_, kPageMargin, y_);
    HPDF_Page_LineTo(page_, kPageWidth - kPageMargin, y_);
    HPDF_Page_Stroke(page_);
    y_ -= 3;
  }

  void row(const Fact& fact) {
    constexpr float kSize = 9.5F;
    if (y_ - kSize * kLeading < kPageMargin) new_page();
    put(to_western(fact.label), bold_, kSize, kPageMargin, y_ - kSize * kLeading);
    paragraph(fact.text, regular_, kSize, kPageMargin + kLabelWidth);
  }

  std::string bytes() {
    if (HPDF_GetError(document_.get()) != HPDF_OK || HPDF_SaveToStream(document_.get()) != HPDF_OK) {
      throw Failure(fmt::format("cannot make the PDF: libharu error {:#x}.", HPDF_GetError(document_.get())));
    }
    HPDF_UINT32 size = HPDF_GetStreamSize(document_.get());
    std::string file(size, '\0');
    HPDF_ReadFromStream(document_.get(), reinterpret_cast<HPDF_BYTE*>(file.data()), &size);
    return file;
  }

 private:
  static constexpr float kLeading = 1.45F;

  void new_page() {
    page_ = HPDF_AddPage(document_.get());
    HPDF_Page_SetWidth(page_, kPageWidth);
    HPDF_Page_SetHeight(page_, kPageHeight);
    y_ = kPageHeight - kPageMargin;
    put(fmt::format("System description for CLOSED-style, unofficial results. Page {}", ++pages_), regular_,
        8, kPageMargin, kPageMargin / 2);
  }

  void put(const std::string& western, HPDF_Font font, float size, float x, float y) {
    HPDF_Page_BeginText(page_);
    HPDF_Page_SetFontAndSize(page_, font, size);
    HPDF_Page_TextOut(page_, x, y, western.c_str());
    HPDF_Page_EndText(page_);
  }

  void paragraph(const std::string& text, HPDF_Font font, float size, float x) {
    const std::string western = to_western(text);
    for (std::string_view rest = western; !rest.empty();) {
      const auto fitting = [&](bool whole_words) -> size_t {
        constexpr size_t kLongerThanAnyLine = 1000;
        return HPDF_Font_MeasureText(font, reinterpret_cast<const HPDF_BYTE*>(rest.data()),
                                     std::min(rest.size(), kLongerThanAnyLine), kPageWidth - kPageMargin - x,
                                     size, 0, 0, whole_words, nullptr);
      };
      size_t length = fitting(true);
      if (length == 0) length = std::max<size_t>(fitting(false), 1);
      if (y_ - size * kLeading < kPageMargin) new_page();
      y_ -= size * kLeading;
      put(std::string(rest.substr(0, length)), font, size, x, y_);
      rest.remove_prefix(length);
    }
  }

  std::unique_ptr<std::remove_pointer_t<HPDF_Doc>, decltype(&HPDF_Free)> document_;
  HPDF_Font regular_ = nullptr;
  HPDF_Font bold_ = nullptr;
  HPDF_Page page_ = nullptr;
  int pages_ = 0;
  float y_ = 0;
};

}  // namespace

std::string system_pdf(const SystemDescription& system) {
  PdfWriter writer;
  float size = 18;  // The first heading is the system's name.
  for (const SystemSection& section : outline_system(system, true)) {
    writer.heading(section.title, std::exchange(size, 12.0F));
    for (const Fact& fact : section.facts) writer.row(fact);
  }
  return writer.bytes();
}

bool is_system_pdf(std::string_view bytes) {
  return bytes.starts_with("%PDF") &&
         bytes.find(fmt::format("/Creator ({})", kPdfCreator)) != std::string_view::npos;
}

}  // namespace stoker
