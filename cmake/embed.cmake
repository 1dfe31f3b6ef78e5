# Writes every file under ROOT's data/ and web/, and WASM if there is one, into the C file OUT; see
# src/base/embedded.h.
set(arrays "")
set(table "")
function(embed file path)
  string(MAKE_C_IDENTIFIER "file_${path}" name)
  file(READ ${file} hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
  set(arrays "${arrays}static const unsigned char ${name}[] = {${bytes}0};\n" PARENT_SCOPE)
  set(table "${table}    {\"${path}\", ${name}, sizeof ${name} - 1},\n" PARENT_SCOPE)
endfunction()

file(GLOB_RECURSE paths RELATIVE ${ROOT} ${ROOT}/data/* ${ROOT}/web/*)
foreach(path IN LISTS paths)
  string(REGEX REPLACE "^data/" "" short ${path})
  embed(${ROOT}/${path} ${short})
endforeach()
if(WASM)
  embed(${WASM} simulator.wasm)
endif()
file(WRITE ${OUT} "#include \"base/embedded.h\"\n\n${arrays}\n"
  "const struct embedded_file embedded_files[] = {\n${table}    {NULL, NULL, 0},\n};\n")
