# cmake -DINPUT=FILE -DOUTPUT=FILE -P embed.cmake: writes a text file as a C++ string literal.
file(READ "${INPUT}" text)
file(WRITE "${OUTPUT}" "R\"embedded(${text})embedded\"\n")
