// nearkin: exact nearest-neighbour graphs. This header brings in the whole public interface.
#pragma once

#include "nearkin/clusters.hpp"
#include "nearkin/devices.hpp"
#include "nearkin/error.hpp"
#include "nearkin/graph.hpp"
#include "nearkin/graphs.hpp"
#include "nearkin/io.hpp"
#include "nearkin/matrix.hpp"
#include "nearkin/ops.hpp"
