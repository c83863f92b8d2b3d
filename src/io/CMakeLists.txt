# By pattern, so that a new format's file needs no line here.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
target_sources(nearkin PRIVATE ${sources})
target_include_directories(nearkin SYSTEM PRIVATE ${FAST_FLOAT_INCLUDE_DIR})
target_link_libraries(nearkin PRIVATE ZLIB::ZLIB BZip2::BZip2 LibLZMA::LibLZMA nearkin::zstd
  nearkin::zip Iconv::Iconv)
