#include "runtime/run/container.h"

#include "base/io/file.h"
#include "base/text/path.h"
#include "base/text/units.h"
#include "oci/folder/folder.h"
#include "runtime/run/mounts.h"
#include "runtime/run/root_cache.h"
#include "runtime/run/watch.h"
#include "sandbox/emulator.h"
#include "sandbox/isolation.h"

#define REPORT_FORMAT 1

bool container_prepare(struct error *err)
{
	if (isolation_prepare(ISOLATION_NAMESPACES, err))
		return true;
	return fail_hint(
		err, "`run` needs root with the right to make namespaces, or else user "
		     "namespaces, the package uidmap and a range in /etc/subuid and /etc/subgid");
}

static bool prepare_emulator(struct arena *arena, const struct container *container,
			     const char **rule, struct error *err)
{
	const struct platform *platform;

	if (!platform_parse(container->manifest->platform, &platform, err))
		return false;
	if (platform == platform_of_host() || !container->engine.has_own_kernel)
		return emulator_prepare(arena, platform, true, rule, err);
	fail(err, FAULT_INPUT, "%s cannot emulate %s", container->engine.name, platform->name);
	return fail_hint(err, "use --runtime runc, or a machine of that platform");
}

static bool read_tree(struct arena *arena, const struct container *container, struct bundle *bundle,
		      struct error *err)
{
	AUTO(phase) phase = phase_begin(container->reporter, "reading layers");
	struct tree *tree;

	report(container->reporter, REPORT_PROGRESS, "reading the layers");
	if (!image_read_tree(arena, container->image->repository, container->manifest,
			     container->store, container->jobs, NULL, &tree, err))
		return false;
	bundle->tree = tree;
	return container_mounts_set_up(tree, bundle, err);
}

static bool open_root(struct arena *arena, const struct container *container, struct bundle *bundle,
		      struct cached_root *root, struct error *err)
{
	AUTO(phase) phase = phase_begin(container->reporter, "unpacking");

	report(container->reporter, REPORT_PROGRESS, "unpacking %s, unless it is in the cache",
	       size_format(tree_size(bundle->tree)).text);
	if (!cached_root_open(arena, container->store, &container->manifest->descriptor.blob.digest,
			      bundle->tree, container->jobs, root, err))
		return false;
	report(container->reporter, REPORT_PROGRESS, "%s",
	       ""); /* the line is the container's now */
	report(container->reporter, REPORT_DETAIL, "the root %s %s",
	       root->was_cached ? "is cached in" : "was unpacked to", root->path);
	bundle->root = root->path;
	return true;
}

/* A copy of its own, in a folder that no other user of the host can enter to reach a setuid file.
 */
static bool make_writable_root(struct arena *arena, const struct container *container,
			       struct bundle *bundle, struct error *err)
{
	AUTO(phase) phase = phase_begin(container->reporter, "unpacking");
	const struct materialize_options writing = { .store = container->store,
						     .jobs = container->jobs };
	const char *private;

	if (!store_scratch_folder(arena, container->store, &private, err))
		return false;
	bundle->root = path_join(arena, private, "rootfs");
	report(container->reporter, REPORT_PROGRESS, "unpacking the image");
	return (folder_create(bundle->root, err) &&
		folder_materialize(arena, bundle->root, bundle->tree, &writing, NULL, err)) ||
	       fail_within(err, "unpacking the image");
}

static bool read_contract(struct arena *arena, const struct container *container,
			  struct contract *out, struct error *err)
{
	if (!contract_of_image(arena, &container->manifest->config, out, err))
		return false;
	if (!container->dev)
		return true;
	*out = (struct contract){ .is_declared = true,
				  .network = container->dev->has_host_network ? "host" : "none",
				  .persistent = out->persistent };
	report(container->reporter, REPORT_WARNING,
	       "--dev: this run is outside the image's contract, with a writable root%s and no "
	       "limits",
	       container->dev->has_host_network ? ", the host's network" : "");
	return true;
}

static bool open_meter(struct arena *arena, const struct container *container, const char *scratch,
		       struct meter *meter, struct outcome *out, struct error *err)
{
	const struct limits *wanted = &out->contract.limits;
	struct limits for_host = *wanted;

	/* gVisor counts its own processes. The host's limit would only crash it. */
	if (container->engine.has_own_kernel)
		for_host.processes = 0;
	meter_open(meter, &for_host, 0);
	if (container->engine.has_own_kernel)
		meter->limits.processes = wanted->processes;
	out->enforced = meter->limits;
	for (enum limit limit = 0; limit < LIMIT_COUNT; limit++)
		if ((out->waived[limit] = arena_strdup(arena, meter->waived[limit])))
			report(container->reporter, REPORT_WARNING, "%s",
			       meter_warning(arena, meter, wanted, limit));
	return quota_impose(&meter->quota, scratch, wanted, err);
}

static bool write_bundle(struct arena *arena, const struct bundle *bundle, const char **folder,
			 struct error *err)
{
	AUTO_JSON config = NULL;

	return bundle_config(arena, bundle, &config, err) &&
	       store_scratch_folder(arena, bundle->store, folder, err) &&
	       file_create(path_join(arena, *folder, "config.json"), json_print(arena, config),
			   0600, err);
}

/* A runtime's own failure comes with a status that a command could have too, so ask its log. */
static bool check_runtime(struct arena *arena, const struct launch *launch,
			  const struct outcome *outcome, struct error *err)
{
	const char *failure = engine_failure(arena, launch);

	return !failure || !outcome->status || outcome->limit != LIMIT_NONE ||
	       streq(outcome->ended, "interrupted") ||
	       fail(err, FAULT_SYSTEM, "%s: %s", launch->engine->name, failure);
}

bool container_run(struct arena *arena, const struct container *container, struct outcome *out,
		   struct error *err)
{
	AUTO(cached_root) root = { .lock = -1 };
	AUTO(container_mounts) mounts = { 0 };
	AUTO(meter) meter = { 0 };
	struct launch launch = { .engine = &container->engine, .cgroup = &meter.cgroup };
	struct bundle bundle = { .manifest = container->manifest,
				 .store = container->store,
				 .contract = &out->contract,
				 .command = container->command,
				 .env = container->env,
				 .enforced = &out->enforced,
				 .dev = container->dev,
				 .has_own_kernel = container->engine.has_own_kernel };

	*out = (struct outcome){ 0 };
	memcpy(launch.streams, container->streams, sizeof(launch.streams));
	launch.has_terminal = container->dev && container->dev->has_terminal;
	if (!read_contract(arena, container, &out->contract, err) ||
	    !prepare_emulator(arena, container, &launch.emulator, err))
		return false;
	if (!read_tree(arena, container, &bundle, err) ||
	    !bundle_command(arena, &bundle, &out->argv, err) ||
	    !container_mounts_open(arena, container, &bundle, &mounts, err))
		return false;
	if (container->dev ? !make_writable_root(arena, container, &bundle, err)
			   : !open_root(arena, container, &bundle, &root, err))
		return false;
	contract_warn_if_undeclared(&out->contract, container->reporter);
	bundle.binds = mounts.binds;
	if (!open_meter(arena, container, mounts.scratch, &meter, out, err) ||
	    !write_bundle(arena, &bundle, &launch.bundle, err))
		return false;
	return container_watch(&launch, &meter, out, err) &&
	       check_runtime(arena, &launch, out, err);
}

static cJSON *unenforced_json(const struct outcome *outcome)
{
	cJSON *list = cJSON_CreateArray();

	for (enum limit limit = 0; limit < LIMIT_COUNT; limit++)
		if (outcome->waived[limit])
			json_append(list,
				    JSON_OBJECT({ "limit", json_string(limit_name(limit)) },
						{ "reason", json_string(outcome->waived[limit]) }));
	return list;
}

static cJSON *usage_json(const struct outcome *outcome)
{
	return JSON_OBJECT({ "elapsed_ms", json_int((int64_t)outcome->milliseconds) },
			   { "output_bytes", json_int((int64_t)outcome->printed) },
			   { "peak_memory_bytes", outcome->peak_memory
							  ? json_int((int64_t)outcome->peak_memory)
							  : NULL });
}

cJSON *container_report(const struct container *container, const struct outcome *outcome)
{
	cJSON *persistent = cJSON_CreateArray();

	vec_each (bind, &container->persistent)
		json_append(persistent, json_string(bind->destination));
	return JSON_OBJECT(
		{ "format", json_int(REPORT_FORMAT) },
		{ "digest", json_digest(&container->image->root.blob.digest) },
		{ "manifest", json_digest(&container->manifest->descriptor.blob.digest) },
		{ "platform", json_string(container->manifest->platform) },
		{ "runtime", JSON_OBJECT({ "name", json_string(container->engine.name) },
					 { "version", json_string(container->engine.version) }) },
		{ "command", json_strings(&outcome->argv) },
		{ "network", json_string(outcome->contract.network) },
		{ "dev", container->dev ? json_bool(true) : NULL },
		{ "writable", container->dev ? json_strings(&STRINGS("/"))
					     : json_strings(&outcome->contract.writable) },
		{ "persistent", persistent }, { "limits", limits_to_json(&outcome->enforced) },
		{ "unenforced", unenforced_json(outcome) },
		{ "exit_status", json_int(outcome->status) },
		{ "ended", json_string(outcome->ended) }, { "usage", usage_json(outcome) });
}
