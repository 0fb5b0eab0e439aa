#include "sandbox/cgroup_home.h"

#include "tests/unit/unit.h"

#define V1(root, name) \
	"40 36 0:36 " root " /sys/fs/cgroup/" name " rw shared:9 - cgroup cgroup rw," name "\n"
#define V2(root, at) "46 36 0:42 " root " " at " rw,relatime - cgroup2 cgroup2 rw,nsdelegate\n"

TEST(test_finds_the_own_group_in_each_layout)
{
	static const struct {
		const char *membership, *mounts, *controller, *path;
		bool is_v2;
	} cases[] = {
		{ "0::/user.slice/a.scope\n", V2("/", "/sys/fs/cgroup"), "memory",
		  "/sys/fs/cgroup/user.slice/a.scope", true },
		{ "0::/\n", V2("/", "/sys/fs/cgroup"), "pids", "/sys/fs/cgroup", true },
		{ "0::/a:b\n", V2("/", "/cg"), "pids", "/cg/a:b", true },
		{ "4:memory:/jobs/1\n0::/\n", V1("/", "memory") V2("/", "/unified"), "memory",
		  "/sys/fs/cgroup/memory/jobs/1" },
		{ "4:memory:/jobs/1\n0::/x\n", V1("/", "memory") V2("/", "/unified"), "pids",
		  "/unified/x", true },
		{ "3:cpuset:/no\n2:cpu,cpuacct:/yes\n", V1("/", "cpuset") V1("/", "cpu,cpuacct"),
		  "cpu", "/sys/fs/cgroup/cpu,cpuacct/yes" },
		/* A container sees only its own part of the hierarchy. */
		{ "8:pids:/docker/ab\n", V1("/docker/ab", "pids"), "pids", "/sys/fs/cgroup/pids" },
		{ "8:pids:/docker/ab/c\n", V1("/docker/ab", "pids"), "pids",
		  "/sys/fs/cgroup/pids/c" },
		{ "8:pids:/docker/abc\n", V1("/docker/ab", "pids"), "pids", NULL },
		{ "8:pids:/\n0::/\n", V2("/", "/unified"), "pids", NULL },
		{ "", "", "memory", NULL },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		AUTO(arena) arena = { 0 };
		struct cgroup_home home;
		bool found =
			cgroup_home_locate(&arena, str_from(cases[i].membership),
					   str_from(cases[i].mounts), cases[i].controller, &home);

		assert_string_equal(found ? home.path : "none", cases[i].path ?: "none");
		assert_int_equal(found && home.is_v2, cases[i].is_v2);
	}
}

RUN_TESTS(cmocka_unit_test(test_finds_the_own_group_in_each_layout))
