# Writes every file under ROOT's data/ and web/ into the C file OUT; see src/base/embedded.h.
file(GLOB_RECURSE paths RELATIVE ${ROOT} ${ROOT}/data/* ${ROOT}/web/*)
set(arrays "")
set(table "")
foreach(path IN LISTS paths)
  string(MAKE_C_IDENTIFIER "file_${path}" name)
  file(READ ${ROOT}/${path} hex HEX)
  string(REGEX REPLACE "^data/" "" path ${path})
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
  string(APPEND arrays "static const unsigned char ${name}[] = {${bytes}0};\n")
  string(APPEND table "    {\"${path}\", ${name}, sizeof ${name} - 1},\n")
endforeach()
file(WRITE ${OUT} "#include \"base/embedded.h\"\n\n${arrays}\n"
  "const struct embedded_file embedded_files[] = {\n${table}    {NULL, NULL, 0},\n};\n")
