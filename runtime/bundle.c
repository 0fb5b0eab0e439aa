#include "runtime/bundle.h"

#include "base/io/file.h"
#include "base/memory/map.h"
#include "runtime/seccomp_profile.h"

#include <inttypes.h>
#include <sys/param.h>

#define SMALLEST_TMPFS (4 * KIB) /* a size of zero would mean no limit */

#define TEXTS(...) json_strings(&STRINGS(__VA_ARGS__))

static cJSON *mount_json(const char *destination, const char *type, const char *source,
			 cJSON *options)
{
	return JSON_OBJECT({ "destination", json_string(destination) },
			   { "type", json_string(type) }, { "source", json_string(source) },
			   { "options", options });
}

static bool has_host_network(const struct bundle *bundle)
{
	return bundle->dev && bundle->dev->has_host_network;
}

const char *bundle_user(const struct bundle *bundle)
{
	return bundle->dev && bundle->dev->user ? bundle->dev->user : bundle->manifest->config.user;
}

static cJSON *system_mounts(const struct bundle *bundle)
{
	return JSON_ARRAY(
		mount_json("/proc", "proc", "proc", TEXTS("nosuid", "noexec", "nodev")),
		mount_json("/dev", "tmpfs", "tmpfs", TEXTS("nosuid", "mode=755", "size=64k")),
		mount_json("/dev/pts", "devpts", "devpts",
			   TEXTS("nosuid", "noexec", "newinstance", "ptmxmode=0666", "mode=0620")),
		mount_json("/dev/shm", "tmpfs", "shm",
			   TEXTS("nosuid", "noexec", "nodev", "mode=1777", "size=65536k")),
		/* Only the owner of a network namespace may mount its sysfs. */
		has_host_network(bundle) ? NULL
					 : mount_json("/sys", "sysfs", "sysfs",
						      TEXTS("nosuid", "noexec", "nodev", "ro")));
}

struct tree_entry bundle_scratch_folder(const struct tree *tree, const char *path,
					const struct identity *user)
{
	const struct tree_entry *found = tree_follow(tree, path);
	struct tree_entry folder = { .path = path, .mode = found ? found->mode : S_IFDIR | 01777 };

	if (!(folder.mode & S_IWOTH))
		return (struct tree_entry){ .path = path,
					    .mode = folder.mode | S_IRWXU,
					    .uid = user->uid,
					    .gid = user->gid };
	return found ? *found : folder;
}

static cJSON *scratch_mount(const struct bundle *bundle, const char *path,
			    const struct identity *user)
{
	const struct tree_entry folder = bundle_scratch_folder(bundle->tree, path, user);
	const struct limits *limits = &bundle->contract->limits;
	size_t shares = bundle->contract->writable.len;
	cJSON *options = TEXTS("nosuid", "nodev", "tmpcopyup");

	json_append(options, json_stringf("mode=%o", folder.mode & 07777));
	json_append(options, json_stringf("uid=%u", folder.uid));
	json_append(options, json_stringf("gid=%u", folder.gid));
	if (limits->disk)
		json_append(options, json_stringf("size=%" PRIu64,
						  MAX(limits->disk / shares, SMALLEST_TMPFS)));
	if (limits->inodes) /* the folder itself takes one */
		json_append(options,
			    json_stringf("nr_inodes=%" PRIu64, limits->inodes / shares + 1));
	return mount_json(path, "tmpfs", "tmpfs", options);
}

static cJSON *mounts_json(struct arena *arena, const struct bundle *bundle,
			  const struct identity *user)
{
	struct strings paths = { 0 };
	struct map sources = { 0 };
	cJSON *mounts = system_mounts(bundle);

	strings_extend(arena, &paths, &bundle->contract->writable);
	vec_each (bind, &bundle->binds) {
		strings_push(arena, &paths, bind->destination);
		map_put(arena, &sources, bind->destination, bind->source);
	}
	strings_sort_unique(&paths); /* a folder comes before those within it */
	vec_each (path, &paths) {
		const char *source = map_get(&sources, *path);

		json_append(mounts, source ? mount_json(*path, "bind", source,
							TEXTS("bind", "rw", "nosuid", "nodev"))
					   : scratch_mount(bundle, *path, user));
	}
	return mounts;
}

static cJSON *user_json(const struct identity *user)
{
	cJSON *groups = cJSON_CreateArray();

	vec_each (group, &user->groups)
		json_append(groups, json_int(*group));
	return JSON_OBJECT({ "uid", json_int(user->uid) }, { "gid", json_int(user->gid) },
			   { "additionalGids", json_unless_empty(groups) });
}

static cJSON *rlimit_json(const char *type, uint64_t value)
{
	return JSON_OBJECT({ "type", json_string(type) }, { "hard", json_int((int64_t)value) },
			   { "soft", json_int((int64_t)value) });
}

static cJSON *rlimits_json(const struct bundle *bundle)
{
	const struct limits *limits = bundle->enforced ?: &bundle->contract->limits;
	cJSON *rlimits = JSON_ARRAY(rlimit_json("RLIMIT_CORE", 0));

	if (limits->open_files)
		json_append(rlimits, rlimit_json("RLIMIT_NOFILE", limits->open_files));
	/* On the host's kernel this would count the same user's processes in every container. */
	if (limits->processes && bundle->has_own_kernel)
		json_append(rlimits, rlimit_json("RLIMIT_NPROC", limits->processes));
	return rlimits;
}

static struct strings environment(struct arena *arena, const struct bundle *bundle,
				  const char *home)
{
	struct strings env = { 0 };

	strings_push(arena, &env, "PATH=" DEFAULT_PATH);
	strings_pushf(arena, &env, "HOME=%s", home);
	if (bundle->dev && bundle->dev->has_terminal)
		strings_push(arena, &env, "TERM=xterm");
	vec_each (pair, &bundle->manifest->config.env)
		pairs_set(arena, &env, *pair);
	vec_each (pair, &bundle->env)
		pairs_set(arena, &env, *pair);
	return env;
}

/* Docker's default set, without MKNOD, NET_RAW and SETPCAP. */
static cJSON *dev_capabilities(void)
{
	return TEXTS("CAP_AUDIT_WRITE", "CAP_CHOWN", "CAP_DAC_OVERRIDE", "CAP_FOWNER", "CAP_FSETID",
		     "CAP_KILL", "CAP_NET_BIND_SERVICE", "CAP_SETFCAP", "CAP_SETGID", "CAP_SETUID",
		     "CAP_SYS_CHROOT");
}

static cJSON *capabilities_json(const struct bundle *bundle, const struct identity *user)
{
	const bool holds_them = bundle->dev && !user->uid;

	return JSON_OBJECT({ "bounding", bundle->dev ? dev_capabilities() : cJSON_CreateArray() },
			   { "effective", holds_them ? dev_capabilities() : cJSON_CreateArray() },
			   { "permitted", holds_them ? dev_capabilities() : cJSON_CreateArray() });
}

static cJSON *process_json(struct arena *arena, const struct bundle *bundle,
			   const struct strings *argv, const struct identity *user)
{
	const struct strings env = environment(arena, bundle, user->home);
	const bool has_terminal = bundle->dev && bundle->dev->has_terminal;
	cJSON *size = has_terminal ? JSON_OBJECT({ "height", json_int(bundle->dev->rows) },
						 { "width", json_int(bundle->dev->columns) })
				   : NULL;

	return JSON_OBJECT({ "terminal", json_bool(has_terminal) }, { "consoleSize", size },
			   { "user", user_json(user) }, { "args", json_strings(argv) },
			   { "env", json_strings(&env) },
			   { "cwd", json_string(bundle->manifest->config.workdir ?: "/") },
			   { "capabilities", capabilities_json(bundle, user) },
			   { "rlimits", rlimits_json(bundle) },
			   { "noNewPrivileges", json_bool(!bundle->dev) });
}

static cJSON *resources_json(const struct bundle *bundle)
{
	const struct limits *limits = &bundle->contract->limits;
	cJSON *resources = cJSON_CreateObject();

	if (!bundle->is_rootless) /* the runtime then allows the few that every program expects */
		json_add(resources, "devices",
			 JSON_ARRAY(JSON_OBJECT({ "allow", json_bool(false) },
						{ "access", json_string("rwm") })));
	if (limits->memory) /* "swap" counts both, so this allows none */
		json_add(resources, "memory",
			 JSON_OBJECT({ "limit", json_int((int64_t)limits->memory) },
				     { "swap", json_int((int64_t)limits->memory) }));
	if (limits->millicpus)
		json_add(resources, "cpu",
			 JSON_OBJECT({ "quota", json_int((int64_t)limits->millicpus *
							 (CPU_PERIOD_US / 1000)) },
				     { "period", json_int(CPU_PERIOD_US) }));
	if (limits->processes)
		json_add(resources, "pids",
			 JSON_OBJECT({ "limit", json_int((int64_t)limits->processes) }));
	return resources;
}

static cJSON *id_mappings_json(struct arena *arena, const char *path)
{
	AUTO(error) ignored = { 0 };
	cJSON *mappings = cJSON_CreateArray();
	struct str rest, inner, outer, count;

	if (!file_read(arena, path, MIB, &rest, &ignored))
		return mappings; /* which the runtime refuses */
	while (str_next_word(&rest, &inner) && str_next_word(&rest, &outer) &&
	       str_next_word(&rest, &count))
		json_append(mappings,
			    JSON_OBJECT({ "containerID", json_verbatim(str_dup(arena, inner)) },
					{ "hostID", json_verbatim(str_dup(arena, outer)) },
					{ "size", json_verbatim(str_dup(arena, count)) }));
	return mappings;
}

static cJSON *linux_json(struct arena *arena, const struct bundle *bundle)
{
	const struct strings kinds = STRINGS("pid", "network", "ipc", "uts", "mount");
	cJSON *namespaces = cJSON_CreateArray();

	vec_each (kind, &kinds)
		if (!streq(*kind, "network") || !has_host_network(bundle))
			json_append(namespaces, JSON_OBJECT({ "type", json_string(*kind) }));
	if (bundle->is_rootless)
		json_append(namespaces, JSON_OBJECT({ "type", json_string("user") }));
	return JSON_OBJECT(
		{ "namespaces", namespaces },
		{ "uidMappings",
		  bundle->is_rootless ? id_mappings_json(arena, "/proc/self/uid_map") : NULL },
		{ "gidMappings",
		  bundle->is_rootless ? id_mappings_json(arena, "/proc/self/gid_map") : NULL },
		{ "resources", bundle->enforced ? NULL : resources_json(bundle) },
		{ "seccomp", seccomp_profile(bundle->has_own_kernel, bundle->dev) },
		{ "maskedPaths",
		  TEXTS("/proc/acpi", "/proc/asound", "/proc/kallsyms", "/proc/kcore", "/proc/keys",
			"/proc/latency_stats", "/proc/sched_debug", "/proc/scsi",
			"/proc/timer_list", "/sys/devices/virtual/powercap", "/sys/firmware") },
		{ "readonlyPaths", TEXTS("/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys",
					 "/proc/sysrq-trigger") });
}

static cJSON *annotations_json(struct arena *arena, const struct bundle *bundle)
{
	const struct manifest *manifest = bundle->manifest;
	AUTO_JSON contract = contract_to_json(bundle->contract);

	return JSON_OBJECT({ "imgbuild.manifest", json_digest(&manifest->descriptor.blob.digest) },
			   { CONTRACT_LABEL, json_string(json_print(arena, contract).ptr) },
			   { "org.opencontainers.image.stopSignal",
			     json_string(manifest->config.stop_signal) });
}

const char *bundle_find_program(struct arena *arena, const struct tree *tree,
				const char *search_path, const char *name)
{
	for (struct str rest = str_from(search_path), folder; str_next(&rest, ':', &folder);) {
		const char *path = arena_printf(arena, "%.*s/%s", STR_ARG(folder), name);
		const struct tree_entry *file = *path == '/' ? tree_follow(tree, path) : NULL;

		if (file && S_ISREG(file->mode) && file->mode & 0111)
			return path;
	}
	return NULL;
}

bool bundle_command(struct arena *arena, const struct bundle *bundle, struct strings *argv,
		    struct error *err)
{
	const struct image_config *config = &bundle->manifest->config;
	const struct strings env = environment(arena, bundle, "/");

	*argv = (struct strings){ 0 };
	strings_extend(arena, argv, &config->entrypoint);
	strings_extend(arena, argv, bundle->command.len ? &bundle->command : &config->cmd);
	if (!argv->len) {
		fail(err, FAULT_INPUT, "the image has no command to run");
		return fail_hint(err,
				 "set cmd or entrypoint in its recipe's [image], or give `run` "
				 "one after --");
	}
	const char *program = argv->items[0];

	if (program[strcspn(program, "/ ")] == '/' ||
	    bundle_find_program(arena, bundle->tree, pairs_get(&env, "PATH"), program))
		return true;
	fail(err, FAULT_INPUT, "the image has no program \"%s\" in its PATH", program);
	return strchr(program, ' ') &&
	       fail_hint(err, "for a line of shell, use: sh -c '%s'", program);
}

static bool check_places(const struct tree *tree, const struct strings *paths, struct error *err)
{
	vec_each (path, paths)
		if (!contract_check_place(tree, *path, err))
			return false;
	return true;
}

bool bundle_config(struct arena *arena, const struct bundle *bundle, cJSON **out, struct error *err)
{
	struct identity user;
	struct strings argv;

	if (!bundle_command(arena, bundle, &argv, err) ||
	    !check_places(bundle->tree, &bundle->contract->writable, err) ||
	    !check_places(bundle->tree, &bundle->contract->persistent, err))
		return false;
	if (!accounts_resolve(arena, bundle->tree, bundle->store, bundle_user(bundle), &user, err))
		return false;
	*out = JSON_OBJECT({ "ociVersion", json_string("1.0.2") },
			   { "root", JSON_OBJECT({ "path", json_string(bundle->root ?: "rootfs") },
						 { "readonly", json_bool(!bundle->dev) }) },
			   { "process", process_json(arena, bundle, &argv, &user) },
			   { "hostname", json_string(BUNDLE_HOSTNAME) },
			   { "mounts", mounts_json(arena, bundle, &user) },
			   { "annotations", annotations_json(arena, bundle) },
			   { "linux", linux_json(arena, bundle) });
	return true;
}
