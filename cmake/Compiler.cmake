set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Only loops over elements gain from -O3, and their files ask for it. Nothing reads the
# floating-point exception flags, so both sides of a choice may be computed.
set(vectorised $<$<NOT:$<BOOL:${TENON_SANITIZE}>>:-O3> -fno-trapping-math)
set(CMAKE_C_FLAGS_RELEASE "-O2")

add_compile_definitions(_GNU_SOURCE)
add_compile_options(
  -fno-semantic-interposition -fno-math-errno
  -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes -Wvla
  # Tables leave out trailing fields, and callbacks ignore arguments, on purpose.
  -Wno-missing-field-initializers -Wno-unused-parameter -Wno-sign-conversion
  # TN_GUARDED reads no local after a longjmp.
  $<$<C_COMPILER_ID:GNU>:-Wno-clobbered>
  $<$<BOOL:${TENON_WERROR}>:-Werror>)

# The graph's accessors are public functions, which only the linker can inline. The objects keep their
# machine code too, for the static library. Vectors and maps reach their items through other types.
if(CMAKE_C_COMPILER_ID STREQUAL "GNU" AND CMAKE_BUILD_TYPE STREQUAL "Release" AND NOT TENON_SANITIZE)
  set(link_time_optimised -flto=auto -ffat-lto-objects -fno-strict-aliasing)
endif()

if(TENON_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -O1 -g1)
  add_link_options(-fsanitize=address,undefined)
endif()

if(TENON_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
  add_compile_definitions(FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
endif()
