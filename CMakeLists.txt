cmake_minimum_required(VERSION 3.22)
project(pawl VERSION 0.1.0 LANGUAGES C)

option(PAWL_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer, and with the unit tests" OFF)
option(PAWL_COVERAGE "Count the lines of the engine and the store that run, and build the unit tests" OFF)
option(PAWL_FUZZ "With PAWL_SANITIZE and clang, link the fuzz targets with libFuzzer" OFF)
option(PAWL_SANITIZE_THREADS "Build with ThreadSanitizer" OFF)

set(CMAKE_C_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE PAWL_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Werror -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla -g
                    -fmacro-prefix-map=${CMAKE_SOURCE_DIR}/=)
if(PAWL_SANITIZE)
  add_compile_options(-O1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
elseif(PAWL_SANITIZE_THREADS)
  add_compile_options(-O0 -g1 -fsanitize=thread)
  add_link_options(-fsanitize=thread)
else()
  add_compile_options(-O2 -fstack-protector-strong -D_FORTIFY_SOURCE=2)
  add_link_options(LINKER:-z,relro,-z,now)
endif()
if(PAWL_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link,float-cast-overflow -DARENA_EXACT_BLOCKS)
  # Making room for the last of 16 million slots would take most of the time.
  set_source_files_properties(src/store/journal/record.c PROPERTIES COMPILE_DEFINITIONS SLOTS_MAX=4096)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
# The loader searches these in order for each symbol, so those with the most symbols come first.
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET
                  libcrypto sqlite3 libssl libevent_core libevent_extra libevent_openssl expat liblz4 libpcre2-8
                  libutf8proc libxxhash libzstd yaml-0.1 zlib)
pkg_check_modules(LOADED REQUIRED libcurl>=7.88 libpq)
include_directories(SYSTEM ${LOADED_INCLUDE_DIRS})

# Debian 12 has llhttp only as source, in node-llhttp.
find_path(LLHTTP_SOURCES llhttp.c PATHS /usr/share/llhttp REQUIRED)
find_path(LLHTTP_HEADERS llhttp.h PATHS /usr/share/include/llhttp REQUIRED)
add_library(llhttp STATIC ${LLHTTP_SOURCES}/api.c ${LLHTTP_SOURCES}/http.c ${LLHTTP_SOURCES}/llhttp.c)
target_include_directories(llhttp SYSTEM PUBLIC ${LLHTTP_HEADERS})
target_compile_options(llhttp PRIVATE -w)

# One library a layer, in the order of docs/internals/architecture.md. Each links only those before it.
set(layers base json jsonpath jsonata asl engine iam events cfn os log thread config store net process aws tasks runtime service api scenario cli)
set(below llhttp PkgConfig::LIBRARIES Threads::Threads m)
foreach(layer ${layers})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${layer}/*.c)
  list(FILTER sources EXCLUDE REGEX "/main\\.c$")
  add_library(pawl_${layer} STATIC ${sources})
  target_include_directories(pawl_${layer} PUBLIC src)
  target_link_libraries(pawl_${layer} PUBLIC ${below})
  set(below pawl_${layer})
  list(APPEND objects $<TARGET_OBJECTS:pawl_${layer}>)
endforeach()

if(PAWL_COVERAGE)
  foreach(counted pawl_engine pawl_store)
    target_compile_options(${counted} PRIVATE -O0 -U_FORTIFY_SOURCE --coverage -fprofile-update=atomic)
    target_link_options(${counted} INTERFACE --coverage)
  endforeach()
endif()

# The assembler embeds these, out of sight of the compiler's own list of dependencies.
file(GLOB bootstraps src/tasks/lambda/bootstrap.*)
set_source_files_properties(src/tasks/lambda/function_handler.c PROPERTIES OBJECT_DEPENDS "${bootstraps}")

# These libraries are not linked. The source loads each on first use, by the name in LIB<NAME>_SONAME.
function(load_on_first_use name source)
  string(TOUPPER lib${name} library)
  find_library(${library} ${name} REQUIRED)
  execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${${library}} OUTPUT_VARIABLE headers COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCH "lib${name}\\.so\\.[0-9.]+" soname "${headers}")
  set_source_files_properties(${source} PROPERTIES COMPILE_DEFINITIONS ${library}_SONAME="${soname}")
endfunction()
load_on_first_use(curl src/net/libcurl.c)
load_on_first_use(pq src/store/postgres/libpq.c)
load_on_first_use(zip src/tasks/lambda/code/unzip.c)
load_on_first_use(cbor src/aws/protocol/cbor_body.c)

set(PAWL_BOTOCORE "" CACHE PATH "A folder that holds the botocore to build in, in place of the pinned one")
set(botocore ${PAWL_BOTOCORE})
if(NOT botocore)
  execute_process(COMMAND ${CMAKE_SOURCE_DIR}/scripts/fetch-botocore OUTPUT_VARIABLE pinned OUTPUT_STRIP_TRAILING_WHITESPACE)
  # A glob, so that the build notices when the pinned one arrives later or is deleted.
  file(GLOB botocore CONFIGURE_DEPENDS ${pinned})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS scripts/fetch-botocore)
endif()
if(NOT botocore)
  message(WARNING "Building in Debian's botocore, which lacks newer AWS services, actions and fields.")
  set(botocore /usr/lib/python3/dist-packages)
endif()
set(BOTOCORE_DATA ${botocore}/botocore/data CACHE INTERNAL "For scripts/pack-notices")
set(model_pack ${CMAKE_BINARY_DIR}/aws-models.pack)
add_custom_command(OUTPUT ${model_pack}
                   COMMAND python3 -B ${CMAKE_SOURCE_DIR}/scripts/pack-models ${botocore} ${model_pack}
                   DEPENDS scripts/pack-models scripts/aws_hosts.py ${botocore}/botocore/__init__.py)
set_source_files_properties(src/aws/catalogue.c PROPERTIES OBJECT_DEPENDS ${model_pack}
                            COMPILE_DEFINITIONS MODEL_PACK="${model_pack}")

file(GLOB_RECURSE console_sources CONFIGURE_DEPENDS console/*)
set(console_pack ${CMAKE_BINARY_DIR}/console.pack)
add_custom_command(OUTPUT ${console_pack}
                   COMMAND ${CMAKE_SOURCE_DIR}/scripts/install-npm
                   COMMAND node ${CMAKE_SOURCE_DIR}/scripts/pack-console.mjs ${console_pack}
                   DEPENDS scripts/pack-console.mjs package-lock.json ${console_sources})
set_source_files_properties(src/api/http/console.c PROPERTIES OBJECT_DEPENDS ${console_pack}
                            COMPILE_DEFINITIONS CONSOLE_PACK="${console_pack}")

# From the objects, so that two layers which define the same name fail to link.
add_executable(pawl src/cli/main.c ${objects})
target_link_libraries(pawl PRIVATE ${below})
if(NOT PAWL_SANITIZE AND NOT PAWL_SANITIZE_THREADS)
  # The static library, because the shared one would load the C++ runtime at each start.
  find_library(JEMALLOC libjemalloc_pic.a REQUIRED)
  set(ALLOCATOR ${JEMALLOC})
  target_link_libraries(pawl PRIVATE ${ALLOCATOR})
endif()

add_subdirectory(bench)

if(PAWL_SANITIZE OR PAWL_COVERAGE)
  enable_testing()
  add_subdirectory(tests/unit)
endif()
if(PAWL_SANITIZE)
  add_subdirectory(tests/fuzz)
endif()
add_subdirectory(tests/simulation)
add_subdirectory(tests/stores)
