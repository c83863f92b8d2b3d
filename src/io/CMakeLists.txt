target_sources(nearkin PRIVATE
  bytes.cpp text.cpp number.cpp tokenizer.cpp rows.cpp sparse.cpp
  libsvm.cpp matrix_market.cpp
  delimited.cpp delimited_header.cpp delimited_layout.cpp delimited_sample.cpp
  npy.cpp npz.cpp vectors.cpp
  column_names.cpp formats.cpp read.cpp labels.cpp summary.cpp
  output_file.cpp tables.cpp write_matrix.cpp write_graph.cpp)
target_link_libraries(nearkin PRIVATE LibArchive::LibArchive ZLIB::ZLIB)
