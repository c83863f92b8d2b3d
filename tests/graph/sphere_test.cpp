// Places on a sphere, against the angle between two vectors in long double.

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>

#include "every_kernel.hpp"
#include "math/boxes.h"
#include "math/metrics.hpp"
#include "samples.hpp"

namespace nearkin::test {
namespace {

using Place = std::vector<double>;

constexpr double kMetreDegrees = 1 / 111'195.0;
constexpr std::array kSphereMetrics{Metric::haversine, Metric::earth_km};

// In degrees: anywhere, or within metres of a pole, the date line, a city or its antipode.
Place draw_place(Random& random) {
  const double north = kMetreDegrees * random.bell() * random.pick({0, 3, 3000});
  const double east = kMetreDegrees * random.bell() * random.pick({0, 3, 3000});
  const double any = 360 * random.uniform() - 180;
  return random.pick<Place>({{180 * random.uniform() - 90, any},
                             {90 - std::abs(north), any},
                             {std::abs(north) - 90, any},
                             {10 + north, random.pick({-180, 180}) + east},
                             {48.85 + north, 2.35 + east + random.pick({0, 0, 360, -35'640})},
                             {north - 48.85, east - 177.65}});
}

std::vector<Place> draw_places(int count, Metric metric, Random& random) {
  std::vector<Place> places(count);
  for (Place& place : places) {
    place = draw_place(random);
    for (double& angle : place) angle *= metric == Metric::haversine ? std::numbers::pi / 180 : 1;
  }
  return places;
}

double true_distance(const Place& x, const Place& y, Metric metric) {
  const long double unit = metric == Metric::earth_km ? std::numbers::pi_v<long double> / 180 : 1;
  const long double a = x[0] * unit;
  const long double b = y[0] * unit;
  const long double east = (static_cast<long double>(x[1]) - y[1]) * unit;
  const long double angle =
      std::atan2(std::hypot(std::cos(b) * std::sin(east),
                            std::cos(a) * std::sin(b) - std::sin(a) * std::cos(b) * std::cos(east)),
                 std::sin(a) * std::sin(b) + std::cos(a) * std::cos(b) * std::cos(east));
  return static_cast<double>(angle * (metric == Metric::earth_km ? 6371.0088L : 1));
}

Site site_of(const Place& place, bool in_degrees) {
  return {place[0], place[1], cosine_of(place[0], in_degrees)};
}

TEST(Arcs, AreRightToTheLastBitsAndWithinTheirChords) {
  Random random(9800);
  for (const Metric metric : kSphereMetrics) {
    const bool in_degrees = metric == Metric::earth_km;
    const std::vector<Place> places = draw_places(300, metric, random);
    for (const Place& x : places) {
      for (const Place& y : places) {
        const double arc = arc_between(site_of(x, in_degrees), site_of(y, in_degrees), in_degrees);
        ASSERT_EQ(arc, arc_between(site_of(y, in_degrees), site_of(x, in_degrees), in_degrees));
        // The difference of the longitudes is itself rounded.
        const double allowed = 1e-15 * arc +
                               2e-16 * (std::abs(x[1] - y[1]) + 0.01) * (in_degrees ? 112 : 1) +
                               (in_degrees ? 1e-15 : 0);
        ASSERT_NEAR(arc, true_distance(x, y, metric), allowed)
            << x[0] << " " << x[1] << " to " << y[0] << " " << y[1];
        std::array<double, 3> p{};
        std::array<double, 3> q{};
        point_of_site(site_of(x, in_degrees), in_degrees, p.data());
        point_of_site(site_of(y, in_degrees), in_degrees, q.data());
        double square = 0;
        for (int at = 0; at < 3; ++at) square += (p[at] - q[at]) * (p[at] - q[at]);
        ASSERT_LE(square, box_reach(description_of(metric), 2, arc, 0));
      }
    }
  }
}

class Sphere : public EveryKernel {};
NEARKIN_ON_EVERY_KERNEL(Sphere);

TEST_P(Sphere, EveryRouteGivesTheBytesOfAllPairsOnTheHost) {
  Random random(9900);
  for (const Metric metric : kSphereMetrics) {
    const bool in_degrees = metric == Metric::earth_km;
    const std::vector<Place> places = draw_places(600, metric, random);
    const Input input = store(table_of(places), in_degrees ? Storage::csr32 : Storage::row_major);
    for (const Route route : {Route::automatic, Route::exact}) {
      const double radius = in_degrees ? 0.005 : 1e-6;
      const Neighbors nearest = knn_graph(input, here({.k = 7, .metric = metric, .route = route}));
      const Neighbors within =
          knn_graph(input, here({.metric = metric, .radius = radius, .route = route}));
      EXPECT_EQ(nearest.stats.route, route == Route::exact ? route : Route::boxes);
      for (int row = 0; row < std::ssize(places); row += 5) {
        List all;
        for (int other = 0; other < std::ssize(places); ++other) {
          if (other == row) continue;
          all.push_back({other, arc_between(site_of(places[row], in_degrees),
                                            site_of(places[other], in_degrees), in_degrees)});
        }
        sort_list(all, metric);
        EXPECT_EQ(list_of(nearest, row), List(all.begin(), all.begin() + 7));
        std::erase_if(all, [&](const Neighbor& neighbor) { return neighbor.distance > radius; });
        EXPECT_EQ(list_of(within, row), all);
      }
    }
  }
}

TEST_P(Sphere, APoleIsOnePlaceAndSoIsTheDateLine) {
  const Input input = store(table_of({{90, 0}, {5, 180}, {90, 123}, {5, -180}}));
  const Neighbors found = knn_graph(input, here({.k = 1, .metric = Metric::earth_km}));
  EXPECT_EQ(list_of(found, 0), (List{{2, 0}}));
  EXPECT_EQ(list_of(found, 1), (List{{3, 0}}));
}

TEST(Places, ThatCannotBeAreRefused) {
  const auto error = [](const std::vector<Place>& places, Metric metric) {
    return message_of<Error>(
        [&] { knn_graph(store(table_of(places)), {.k = 1, .metric = metric}); });
  };
  EXPECT_TRUE(mentions(error({{1, 2}, {48, 2}}, Metric::haversine), {"row 1", "earth_km"}));
  EXPECT_TRUE(
      mentions(error({{1, 2}, {100, 2}}, Metric::earth_km), {"row 1", "latitude comes first"}));
  EXPECT_TRUE(mentions(error({{1, 1e6}, {1, 2}}, Metric::earth_km), {"row 0", "longitude"}));
  EXPECT_TRUE(mentions(error({{1, NAN}, {1, 2}}, Metric::earth_km), {"row 0", "NaN"}));
  EXPECT_TRUE(mentions(error({{1, 2, 3}, {1, 2, 4}}, Metric::earth_km), {"two columns"}));
  const Input poles = store(table_of({{std::numbers::pi / 2, 0}, {-std::numbers::pi / 2, 1}}),
                            Storage::row_major, Scalar::float32);
  EXPECT_NEAR(knn_graph(poles, {.k = 1, .metric = Metric::haversine}).distances[0],
              std::numbers::pi, 1e-6);
}

}  // namespace
}  // namespace nearkin::test
