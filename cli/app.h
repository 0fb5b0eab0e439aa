/* What every command shares: its operands, the common flags, and the things that they open. */
#pragma once

#include "base/memory/map.h"
#include "builder/build/family.h"
#include "builder/lock/artifacts.h"
#include "cli/console.h"
#include "mirrors/registry/registry.h"

/* cosign's flags, for signing or verifying without a key. */
struct sigstore_flags {
	const char *token, *signing_config, *trusted_root;
	const char *subject, *subject_regexp, *issuer, *issuer_regexp;
};

struct app {
	struct arena arena; /* lives as long as the process */
	const struct command_table *commands;
	struct strings operands;
	struct console console;
	struct reporter *reporter;
	int status; /* to exit with after a command returns true */

	bool json, quiet, verbose, help, timings, offline, plain_http;
	const char *cache_path, *mirrors_path, *fetch_log_path, *jobs_text;
	unsigned jobs;
	struct sigstore_flags sigstore;

	/* Opened on demand. */
	struct store store;
	struct arena mirrors_arena;
	struct fetch_log fetch_log;
	struct fetcher fetcher;
	struct mirrored_artifacts artifacts;
	struct family family;
	struct map pushed_layers; /* by digest, a repository that this process pushed it to */
};

/* Once the flags are in. */
MUST_CHECK bool app_start(struct app *app, struct error *err);
/* When the work is over, however it went: keeps the store within its limit, and shows timings. */
void app_finish(struct app *app);
void app_release(struct app *app);

/* Each opens its member of @app, if that is not open yet. */
MUST_CHECK bool app_open_store(struct app *app, struct error *err);
MUST_CHECK bool app_open_mirrors(struct app *app, struct error *err); /* fetcher.mirrors alone */
MUST_CHECK bool app_open_fetcher(struct app *app, struct error *err);

/* From the environment. NULL if unset or empty. */
const char *app_variable(const char *name);

/* The mirrors file in force, or NULL; and where the user's own would be. */
const char *app_mirrors_file(struct app *app);
const char *app_user_mirrors_file(struct app *app);

/* The logins, proxy and certificates that the environment and the flags name. */
const struct registry_settings *app_registry_settings(struct app *app);
/* A repository in a registry, named without a tag. */
MUST_CHECK bool app_open_repository(struct app *app, const char *text, bool will_write,
				    struct repository **out, struct error *err);

/* Opens the store and the mirrors. The isolation is left at none. */
MUST_CHECK bool app_open_build_context(struct app *app, struct build_context *out,
				       struct error *err);

/*
 * Readies the isolation that --isolation names in @flag, before any thread starts. Without the
 * flag that is namespaces, or, if @may_fall_back and root cannot have them, a chroot.
 */
MUST_CHECK bool app_isolate(struct app *app, const char *flag, bool may_fall_back,
			    enum isolation *out, struct error *err);

/* Checks that the value of --format is NULL or among @known, and reconciles it with --json. */
MUST_CHECK bool app_take_format(struct app *app, const char *format, struct strings known,
				struct error *err);

/* Results, on standard output. The text is one line, with control characters spelled out. */
void app_print(struct app *app, const char *fmt, ...) PRINTF(2, 3);
/* Takes ownership of @document. */
void app_print_json(struct app *app, cJSON *document);

/* {"message", "exit_code", "reason", "detail", "hint"} */
cJSON *app_error_json(const struct error *err);
