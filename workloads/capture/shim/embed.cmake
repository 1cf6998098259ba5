# Writes OUTPUT, a source file whose shim_bytes() returns the bytes of INPUT.
file(READ ${INPUT} bytes HEX)
file(SIZE ${INPUT} size)
string(REGEX REPLACE "(..)" "\\\\x\\1" bytes ${bytes})
file(WRITE ${OUTPUT} "#include <string_view>
namespace stoker::capture {
std::string_view shim_bytes() { return {\"${bytes}\", ${size}}; }
}
")
