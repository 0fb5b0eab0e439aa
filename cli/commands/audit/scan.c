#include "base/text/units.h"
#include "cli/audit_operand.h"
#include "cli/command.h"
#include "cli/key_flag.h"
#include "cli/report/findings.h"
#include "cli/report/sarif.h"
#include "sbom/advisories/vex.h"

#include <time.h>

struct scan_args {
	struct strings databases, waived, vex;
	const char *fail_on, *key, *platform, *format;
	bool ignore_unfixed;
};

static bool check_flags(struct app *app, const struct scan_args *args, enum severity *threshold,
			struct error *err)
{
	if (!app_take_format(app, args->format, STRINGS("text", "json", "sarif"), err))
		return false;
	if (!args->databases.len) {
		fail(err, FAULT_USAGE, "scan needs --db");
		return fail_hint(err,
				 "name a folder of OSV advisories, OSV's all.zip, or mirror:NAME");
	}
	if (args->key && audit_operand_is_file(app->operands.items[0]))
		return fail(err, FAULT_USAGE,
			    "--key attaches the result to an image, and %s is not one",
			    app->operands.items[0]);
	if (args->ignore_unfixed && !args->fail_on)
		return fail(err, FAULT_USAGE, "--ignore-unfixed only applies to --fail-on");
	if (!args->fail_on || severity_parse(args->fail_on, threshold, err))
		return true;
	err->fault = FAULT_USAGE;
	return fail_within(err, "--fail-on");
}

static const char *remote_repository(const struct snapshot *snapshot)
{
	const struct repository *repository = snapshot->image.repository;

	return repository && repository->is_remote ? repository->name : NULL;
}

static bool scan(struct app *app, const struct scan_args *args, const struct snapshots *snapshots,
		 struct scan_result *results, struct error *err)
{
	const struct inventory **inventories =
		arena_array(&app->arena, const struct inventory *, snapshots->len);
	struct scan_options options = { .waived = args->waived, .now = time(NULL) };
	struct vex vex = { 0 };

	vec_each (path, &args->vex)
		if (!vex_load(&app->arena, *path, &vex, err))
			return false;
	for (size_t i = 0; i < snapshots->len; i++)
		inventories[i] = &snapshots->items[i].inventory;
	if (!audit_flag_database(app, &args->databases, inventories, snapshots->len, &options,
				 err) ||
	    !scan_run(&app->arena, &options, inventories, snapshots->len, results, err))
		return false;
	for (size_t i = 0; i < snapshots->len; i++) {
		const struct vex_subject subject = {
			.inventory = inventories[i],
			.index = &snapshots->items[i].image.root.blob.digest,
			.repository = remote_repository(&snapshots->items[i])
		};

		vex_apply(&app->arena, &vex, &subject, &results[i]);
	}
	return true;
}

static bool attach(struct app *app, const struct snapshot *snapshot,
		   const struct scan_result *result, const struct key *key, struct error *err)
{
	const struct descriptor *manifest = &snapshot->manifest->descriptor;
	AUTO_JSON predicate = scan_result_to_json(result);

	if (!app_open_store(app, err) ||
	    !repository_require_room(snapshot->image.repository, &manifest->blob.digest, err) ||
	    !evidence_attest(snapshot->image.repository, &app->store, manifest,
			     snapshot_name(snapshot), PREDICATE_SCAN, predicate, key, err))
		return false;
	report(app->reporter, REPORT_NOTE, "attached the signed result to %s (%s)",
	       digest_name(&manifest->blob.digest).text, snapshot->manifest->platform);
	return true;
}

static void show(struct app *app, const struct snapshot *snapshot, const struct scan_result *result)
{
	struct arena *arena = &app->arena;
	struct table findings = findings_table(arena, "Findings", &result->findings, false);
	struct table suppressed = findings_table(arena, "Suppressed", &result->suppressed, true);
	struct table matched = ecosystems_table(arena, result),
		     gaps = gaps_table(arena, &result->gaps);

	app_print(app, "Scanned %s of %s against %s", scan_share_matched(arena, result),
		  snapshot->label, database_text(arena, &result->database));
	table_print(app, &findings);
	if (result->suppressed.len)
		table_print(app, &suppressed);
	if (result->ecosystems.len)
		table_print(app, &matched);
	if (result->gaps.len)
		table_print(app, &gaps);
}

/* A dashboard knows an alert by its file, so an image's name stands there without tag or digest. */
static void show_sarif(struct app *app, const struct snapshot *snapshot,
		       const struct scan_result *result)
{
	if (result->findings.len > SARIF_MOST_RESULTS)
		report(app->reporter, REPORT_WARNING,
		       "the SARIF log has only the worst %d of %zu findings", SARIF_MOST_RESULTS,
		       result->findings.len);
	app_print_json(app, sarif_of_scan(result, remote_repository(snapshot) ?: snapshot->label));
}

/* Having no findings then says nothing, unless the user asked for just that with a waiver. */
static bool matched_nothing(const struct snapshots *snapshots, const struct scan_result *results)
{
	for (size_t i = 0; i < snapshots->len; i++)
		if (!results[i].packages && !results[i].waived.len &&
		    !inventory_is_known_empty(&snapshots->items[i].inventory))
			return true;
	return false;
}

/* Not an error, so that --json prints the findings and nothing else. */
static void judge(struct app *app, const struct scan_args *args, const struct scan_result *result,
		  enum severity threshold, bool is_blind)
{
	struct findings failing =
		findings_reaching(&app->arena, &result->findings, threshold, args->ignore_unfixed);
	size_t unrated = findings_count_unrated(&result->findings);

	if (failing.len) {
		report(app->reporter, REPORT_WARNING, "rejected by --fail-on %s: %s", args->fail_on,
		       findings_summary(&app->arena, &failing));
		app->status = FAULT_REJECTED;
	} else if (is_blind) {
		report(app->reporter, REPORT_WARNING,
		       "rejected by --fail-on %s: no package was matched", args->fail_on);
		app->status = FAULT_REJECTED;
	} else if (unrated && threshold != SEVERITY_UNKNOWN) {
		report(app->reporter, REPORT_WARNING,
		       "%s of unknown severity passed; --fail-on unknown rejects those too",
		       count_of(&app->arena, unrated, "finding"));
	}
}

static bool run(struct app *app, const void *arguments, struct error *err)
{
	const struct scan_args *args = arguments;
	enum severity threshold = SEVERITY_UNKNOWN;
	AUTO(key) key = { 0 };
	struct snapshots snapshots;

	if (!check_flags(app, args, &threshold, err) ||
	    !key_flag_load_private(app, args->key, &key, err) ||
	    !audit_operand_read_all(app, app->operands.items[0], args->platform, &snapshots, err))
		return false;
	struct scan_result *results = arena_array(&app->arena, struct scan_result, snapshots.len);

	if (!scan(app, args, &snapshots, results, err))
		return false;
	for (size_t i = 0; args->key && i < snapshots.len; i++)
		if (!attach(app, &snapshots.items[i], &results[i], &key, err))
			return false;
	const struct scan_result result = scan_results_merge(&app->arena, results, snapshots.len);

	if (app->json)
		app_print_json(app, scan_result_to_json(&result));
	else if (streq(args->format, "sarif"))
		show_sarif(app, snapshots.items, &result);
	else
		show(app, snapshots.items, &result);
	if (args->fail_on)
		judge(app, args, &result, threshold, matched_nothing(&snapshots, results));
	return true;
}

#define ARG(member) offsetof(struct scan_args, member)

static const struct flag flags[] = {
	{ "db", FLAG_LIST, ARG(databases), "PATH", DB_FLAG_HELP },
	{ "waive", FLAG_LIST, ARG(waived), "ECOSYSTEM", WAIVE_FLAG_HELP },
	{ "fail-on", FLAG_TEXT, ARG(fail_on), "SEVERITY",
	  "exit with 1 at or above: critical, high, medium, low or unknown" },
	{ "ignore-unfixed", FLAG_SWITCH, ARG(ignore_unfixed), NULL,
	  "make --fail-on ignore findings that have no fix" },
	{ "format", FLAG_TEXT, ARG(format), "FORMAT", "text, json or sarif" },
	{ "vex", FLAG_LIST, ARG(vex), "FILE", "OpenVEX statements that suppress findings" },
	{ "key", FLAG_TEXT, ARG(key), "KEY", "sign the result and attach it: " KEY_FLAG_FORMS },
	{ "platform", FLAG_TEXT, ARG(platform), "PLATFORM",
	  "scan only this platform of an index or lock" },
	{ 0 },
};

const struct command scan_command = {
	.name = "scan",
	.operands = "IMAGE|SBOM",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "Find known vulnerabilities in an image, SBOM or lock",
	.details = "A package that may have advisories but cannot be matched is an error, unless "
		   "waived.",
	.uses = USES_CACHE | USES_MIRRORS | USES_REGISTRY | USES_KEYLESS,
	.flags = flags,
	.args_size = sizeof(struct scan_args),
	.run = run,
};
