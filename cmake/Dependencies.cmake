include(${CMAKE_CURRENT_LIST_DIR}/Require.cmake)

find_package(Threads REQUIRED)
nearkin_require_package(TBB build)
nearkin_require_package(fmt build)
nearkin_require_package(hwy build)
nearkin_require_header(XXHASH_INCLUDE_DIR xxhash.h)
# Only the headers: the loader is opened at run time.
nearkin_require_header(OPENCL_INCLUDE_DIR CL/cl.h)
nearkin_require_package(LibArchive build)
nearkin_require_package(ZLIB build)
nearkin_require_package(CLI11 build)
nearkin_require_package(nlohmann_json build)
