set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Otherwise position-independent code inlines no function that another file could call.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition>)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Most of a small file's time goes into the standard, fmt and Qt headers, so several are compiled as one. Names private
# to a file must therefore differ within its layer.
option(CMAKE_UNITY_BUILD "Compile several files as one" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 12)
# Only the layers with vector arithmetic gain from -O3, and they ask for it; everywhere else it only lengthens the build.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

# Designated initialisers leave members at their defaults on purpose.
set(warnings -Wall -Wextra -Wpedantic -Wshadow -Wnon-virtual-dtor -Woverloaded-virtual -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    list(APPEND warnings -Wno-restrict) # g++ 12 raises it inside std::string's operator+ (GCC bug 105329).
endif()
if(KILOLOOP_WERROR)
    list(APPEND warnings -Werror)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${warnings}>")

if(KILOLOOP_SANITIZE)
    add_compile_options(-fsanitize=${KILOLOOP_SANITIZE} -fno-sanitize-recover=undefined -O1 -g1)
    # The fences order accesses to streams, which other processes share and ThreadSanitizer cannot follow.
    add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
    add_link_options(-fsanitize=${KILOLOOP_SANITIZE})
endif()
