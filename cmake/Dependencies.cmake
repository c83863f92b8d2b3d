find_package(Threads REQUIRED)
find_package(TBB REQUIRED)
find_package(fmt REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
# Only the headers: the loader is opened at run time.
find_path(OPENCL_INCLUDE_DIR CL/cl.h REQUIRED)
find_package(LibArchive REQUIRED)
find_package(ZLIB REQUIRED)
