// Control groups as different systems lay them out, in a made-up /proc and /sys.

#include <gtest/gtest.h>

#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "platform/host.hpp"

namespace nearkin {
namespace {

namespace fs = std::filesystem;

constexpr const char* kVersion1Mounts =
    "25 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw\n"
    "31 30 0:26 / /sys/fs/cgroup/cpuset rw shared:8 - cgroup cgroup rw,cpuset\n"
    "32 30 0:27 / /sys/fs/cgroup/cpu,cpuacct rw shared:9 - cgroup cgroup rw,cpu,cpuacct\n"
    "33 30 0:28 / /sys/fs/cgroup/memory rw shared:10 - cgroup cgroup rw,memory\n"
    "34 30 0:29 / /sys/fs/cgroup/unified rw shared:11 - cgroup2 cgroup2 rw\n";
constexpr const char* kVersion2Mount = "30 25 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n";
constexpr const char* kVersion1NoLimit = "9223372036854771712\n";

class ControlGroupTree : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(root_.data()), nullptr); }
  void TearDown() override { fs::remove_all(root_); }

  void join(const char* groups, const char* mounts) const {
    write("proc/self/cgroup", groups);
    write("proc/self/mountinfo", mounts);
  }
  void set(const std::string& file, const char* text) const {
    write("sys/fs/cgroup/" + file, text);
  }
  ControlGroups groups() const { return ControlGroups(root_); }

 private:
  void write(const std::string& file, const char* text) const {
    fs::create_directories(fs::path(root_ + '/' + file).parent_path());
    std::ofstream(root_ + '/' + file) << text;
  }

  std::string root_ = testing::TempDir() + "nearkin-XXXXXX";
};

TEST_F(ControlGroupTree, SlurmUnderVersion1LimitsTheJobAboveTheTask) {
  join("5:cpuset:/other\n4:memory:/slurm/job_7/task_0\n3:cpu,cpuacct:/slurm/job_7\n0::/\n",
       kVersion1Mounts);
  set("memory/memory.limit_in_bytes", kVersion1NoLimit);
  set("memory/slurm/job_7/memory.limit_in_bytes", "8000\n");
  set("memory/slurm/job_7/memory.stat",
      "rss 1\ntotal_cache 5000\ntotal_rss 1000\ntotal_rss_huge 7\ntotal_shmem 200\n");
  set("memory/slurm/job_7/task_0/memory.limit_in_bytes", kVersion1NoLimit);
  set("memory/slurm/job_8/memory.limit_in_bytes", "10\n");
  set("cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  set("cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  set("cpu,cpuacct/slurm/job_7/cpu.cfs_quota_us", "250000\n");
  set("cpu,cpuacct/slurm/job_7/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(groups().free_bytes(), 6800);
  EXPECT_EQ(groups().cores(), 2.5);
}

TEST_F(ControlGroupTree, AContainerMountsOnlyItsOwnPart) {
  join("4:memory:/docker/a1/worker\n3:cpu:/docker/a1\n",
       "32 30 0:27 /docker/a1 /sys/fs/cgroup/cpu ro - cgroup cgroup rw,cpu\n"
       "33 30 0:28 /docker/a1 /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n"
       "34 30 0:28 /docker/b2 /sys/fs/cgroup/other ro - cgroup cgroup rw,memory\n");
  set("memory/memory.limit_in_bytes", "8000\n");
  set("memory/worker/memory.limit_in_bytes", "3000\n");
  set("other/memory.limit_in_bytes", "10\n");
  set("cpu/cpu.cfs_quota_us", "50000\n");
  set("cpu/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(groups().free_bytes(), 3000);
  EXPECT_EQ(groups().cores(), 0.5);
}

TEST_F(ControlGroupTree, TheTightestAncestorRulesUnderVersion2) {
  join("0::/system.slice/job:7/step\n", kVersion2Mount);
  set("system.slice/memory.max", "9000\n");
  set("system.slice/memory.stat", "anon 6000\nfile 2500\nshmem 500\n");
  set("system.slice/cpu.max", "800000 100000\n");
  set("system.slice/job:7/memory.max", "4000\n");
  set("system.slice/job:7/cpu.max", "150000 50000\n");
  set("system.slice/job:7/step/memory.max", "max\n");
  set("system.slice/job:7/step/cpu.max", "max 100000\n");
  EXPECT_EQ(groups().free_bytes(), 2500);
  EXPECT_EQ(groups().cores(), 3);
  set("system.slice/job:7/step/memory.high", "2000\n");
  EXPECT_EQ(groups().free_bytes(), 2000);
}

TEST_F(ControlGroupTree, AGroupPastItsLimitHasNothingFree) {
  join("0::/\n", kVersion2Mount);
  set("memory.max", "1000\n");
  set("memory.stat", "anon 1200\n");
  EXPECT_EQ(groups().free_bytes(), 0);
}

TEST_F(ControlGroupTree, NoFilesAndNoLimitsLimitNothing) {
  EXPECT_EQ(groups().free_bytes(), INFINITY);
  join("4:memory:/\n3:cpu,cpuacct:/\n", kVersion1Mounts);
  set("memory/memory.limit_in_bytes", kVersion1NoLimit);
  EXPECT_EQ(groups().free_bytes(), INFINITY);
  EXPECT_EQ(groups().cores(), INFINITY);
}

}  // namespace
}  // namespace nearkin
