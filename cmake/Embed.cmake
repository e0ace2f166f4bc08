# cmake -DNAME=symbol -DINPUTS=a|b -DOUTPUT=file.c -P Embed.cmake
# Writes the inputs, joined, as the C array NAME, with its size in NAME_bytes.
string(REPLACE "|" ";" inputs "${INPUTS}")
set(hex "")
foreach(input IN LISTS inputs)
  file(READ ${input} part HEX)
  string(APPEND hex "${part}")
endforeach()
string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
file(WRITE ${OUTPUT} "#include <stddef.h>
_Alignas(16) const unsigned char ${NAME}[] = {${bytes}0};
const size_t ${NAME}_bytes = sizeof ${NAME} - 1;
")
