target_sources(nearkin PRIVATE boruvka.cpp both_ways.cpp butina.cpp dbscan.cpp fuzzy.cpp graphs.cpp
  hdbscan.cpp searcher.cpp)
