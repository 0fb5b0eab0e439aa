#include "base/io/file.h"
#include "base/store/quota.h"
#include "base/store/upkeep.h"
#include "base/text/path.h"
#include "base/text/units.h"
#include "cli/command.h"
#include "sandbox/isolation.h"

#include <inttypes.h>

#define DEFAULT_MAX_SIZE "20GiB"

static cJSON *tally_json(const struct tally *tally)
{
	return JSON_OBJECT({ "files", json_int(tally->count) }, { "bytes", json_int(tally->size) });
}

static const char *tally_text(struct app *app, const struct tally *tally)
{
	return arena_printf(&app->arena, "%s, %s", count_of(&app->arena, tally->count, "file"),
			    size_format(tally->size).text);
}

/* An ordinary user's unpacked images belong to subordinate ids, and open only to their "root". */
static bool open_whole_store(struct app *app, struct error *err)
{
	AUTO(error) ignored = { 0 };

	if (!app_open_store(app, err))
		return false;
	if (file_exists(path_join(&app->arena, app->store.path, STORE_ROOTS)))
		(void)!isolation_become_root(&ignored);
	return true;
}

static bool show(struct app *app, const void *arguments UNUSED, struct error *err)
{
	struct store_usage usage;

	if (!open_whole_store(app, err) || !store_measure(&app->store, &usage, err))
		return false;
	uint64_t quota = store_quota(&app->store);

	if (app->json) {
		app_print_json(
			app, JSON_OBJECT({ "path", json_string(app->store.path) },
					 { "bytes", json_int(usage.blobs.size + usage.records.size +
							     usage.roots.size) },
					 { "blobs", tally_json(&usage.blobs) },
					 { "records", tally_json(&usage.records) },
					 { "roots", tally_json(&usage.roots) },
					 { "max_size", quota ? json_int(quota) : NULL },
					 { "processes", json_int(usage.other_processes) }));
		return true;
	}
	app_print(app, "path     %s", app->store.path);
	app_print(app, "blobs    %s", tally_text(app, &usage.blobs));
	app_print(app, "results  %s", tally_text(app, &usage.records));
	if (usage.roots.count)
		app_print(app, "roots    %" PRIu64 " unpacked for `run`, %s", usage.roots.count,
			  size_format(usage.roots.size).text);
	if (quota)
		app_print(app, "limit    %s", size_format(quota).text);
	if (usage.other_processes)
		app_print(app, "in use   by %s",
			  count_of(&app->arena, usage.other_processes, "running command"));
	return true;
}

const struct command cache_command = {
	.name = "cache",
	.operands = "",
	.summary = "Show the cache's location and size",
	.uses = USES_CACHE,
	.run = show,
};

struct gc_args {
	const char *max_size;
};

static bool collect(struct app *app, const void *arguments, struct error *err)
{
	const struct gc_args *args = arguments;
	struct store_trimming trimming;
	uint64_t max_size;

	if (!size_parse(args->max_size ?: DEFAULT_MAX_SIZE, &max_size, err)) {
		err->fault = FAULT_USAGE;
		return fail_within(err, "--max-size");
	}
	if (!open_whole_store(app, err) || !store_trim(&app->store, max_size, &trimming, err))
		return false;
	if (trimming.kept.size > max_size)
		report(app->reporter, REPORT_NOTE,
		       "more than %s remains, since running commands may rely on it",
		       size_format(max_size).text);
	if (app->json)
		app_print_json(app, JSON_OBJECT({ "removed", tally_json(&trimming.removed) },
						{ "kept", tally_json(&trimming.kept) }));
	else
		app_print(app, "removed %s; kept %s", tally_text(app, &trimming.removed),
			  tally_text(app, &trimming.kept));
	return true;
}

static const struct flag gc_flags[] = {
	{ "max-size", FLAG_TEXT, offsetof(struct gc_args, max_size), "SIZE",
	  "the size to trim to (default: " DEFAULT_MAX_SIZE ")" },
	{ 0 },
};

const struct command cache_gc_command = {
	.name = "cache gc",
	.operands = "",
	.summary = "Trim the cache, least recently used first",
	.details = "It is safe during builds: files that they have used are kept.",
	.uses = USES_CACHE,
	.flags = gc_flags,
	.args_size = sizeof(struct gc_args),
	.run = collect,
};

static bool limit(struct app *app, const void *arguments UNUSED, struct error *err)
{
	const char *operand = app->operands.items[0];
	uint64_t max_size = 0;

	if (!streq(operand, "none") && !(size_parse(operand, &max_size, err) && max_size)) {
		fail(err, FAULT_USAGE,
		     "the limit must be a size above zero or \"none\", not \"%s\"", operand);
		return fail_hint(err, "write it like 20GiB");
	}
	if (!app_open_store(app, err) || !store_set_quota(&app->store, max_size, err))
		return false;
	if (app->json)
		app_print_json(app,
			       JSON_OBJECT({ "path", json_string(app->store.path) },
					   { "max_size", max_size ? json_int(max_size) : NULL }));
	else if (max_size)
		app_print(app, "%s now trims itself to %s", app->store.path,
			  size_format(max_size).text);
	else
		app_print(app, "%s now has no limit", app->store.path);
	return true;
}

const struct command cache_limit_command = {
	.name = "cache limit",
	.operands = "SIZE",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "Set a size limit for the cache",
	.details = "A command that exceeds SIZE trims the cache when it ends. \"none\" removes\n"
		   "the limit.",
	.uses = USES_CACHE,
	.run = limit,
};

static bool verify(struct app *app, const void *arguments UNUSED, struct error *err)
{
	struct store_findings found;

	if (!app_open_store(app, err) ||
	    !store_verify(&app->arena, &app->store, app->jobs, &found, err))
		return false;
	app->status = found.damaged.len ? FAULT_REJECTED : 0;
	if (found.dropped_records)
		report(app->reporter, REPORT_WARNING,
		       "builds could not have noticed some of this damage, so every cached "
		       "operation "
		       "is dropped too; build recent images again and compare their digests");
	if (app->json) {
		app_print_json(app, JSON_OBJECT({ "checked", tally_json(&found.checked) },
						{ "damaged", json_strings(&found.damaged) }));
		return true;
	}
	vec_each (name, &found.damaged)
		app_print(app, "damaged: %s", *name);
	if (found.damaged.len)
		app_print(app, "checked %s: removed %zu, which the next build will make again",
			  tally_text(app, &found.checked), found.damaged.len);
	else
		app_print(app, "checked %s: no damage", tally_text(app, &found.checked));
	return true;
}

const struct command cache_verify_command = {
	.name = "cache verify",
	.operands = "",
	.summary = "Check the cache, and delete damaged files",
	.details = "Exits with 1 if it found damage. The cache is safe to use either way.",
	.uses = USES_CACHE,
	.run = verify,
};
