// A row's best neighbours so far: a binary heap of k entries with the worst on top. It starts
// full of placeholders at the row's threshold, so the top is always the entry to beat.
#ifndef NEARKIN_MATH_LIST_H
#define NEARKIN_MATH_LIST_H

#ifndef __OPENCL_VERSION__
#include "math/dialect.h"
#endif

NK_BEGIN

// A placeholder's id loses every tie, so a row exactly on the threshold gets in.
enum { kPlaceholder = 0x7fffffff };

NK_STRUCT(Entry) {
  double key;
  int id;
  int owner;  // The list's position, where entries are kept apart from their lists.
};

// False for a NaN key. It has no branch to mispredict.
NK_FUNCTION bool comes_before(double key, int id, Entry other) {
  return (key < other.key) | ((key == other.key) & (id < other.id));
}

// Puts (key, id) in place of the worst entry if it is better, and says whether it was.
NK_FUNCTION bool offer(NK_GLOBAL Entry* heap, int k, double key, int id) {
  if (!comes_before(key, id, heap[0])) return false;
  long hole = 0;
  for (long child = 1; child < k; child = 2 * hole + 1) {
    if (child + 1 < k) child += comes_before(heap[child].key, heap[child].id, heap[child + 1]);
    const Entry worse = heap[child];
    if (!comes_before(key, id, worse)) break;
    heap[hole] = worse;
    hole = child;
  }
  heap[hole].key = key;
  heap[hole].id = id;
  return true;
}

NK_END
#endif
