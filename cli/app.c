#include "cli/app.h"

#include "base/io/file.h"
#include "base/text/path.h"
#include "base/text/text.h"

#include <stdio.h>
#include <unistd.h>

#define MOST_JOBS 256
#define SYSTEM_MIRRORS "/etc/imgbuild/mirrors.toml"

bool app_start(struct app *app, struct error *err)
{
	uint64_t jobs = pool_default_threads();

	console_open(&app->console, app->quiet, app->verbose);
	app->reporter = &app->console.reporter;
	if (app->jobs_text &&
	    !(str_to_uint(str_from(app->jobs_text), 10, &jobs) && jobs && jobs <= MOST_JOBS))
		return fail(err, FAULT_USAGE, "--jobs must be a number from 1 to %d", MOST_JOBS);
	app->jobs = jobs;
	app->family = family_new();
	return true;
}

void app_release(struct app *app)
{
	console_release(&app->console);
	family_release(&app->family);
	store_release(&app->store);
	fetch_log_release(&app->fetch_log);
	arena_release(&app->mirrors_arena);
	arena_release(&app->arena);
}

const char *app_variable(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

/* By the XDG base directory specification. NULL without a home. */
static const char *user_path(struct app *app, const char *variable, const char *fallback,
			     const char *name)
{
	if (app_variable(variable) && *app_variable(variable) == '/')
		return path_join(&app->arena, app_variable(variable), name);
	return app_variable("HOME")
		       ? arena_printf(&app->arena, "%s/%s/%s", app_variable("HOME"), fallback, name)
		       : NULL;
}

bool app_open_store(struct app *app, struct error *err)
{
	const char *path = app->cache_path ?: app_variable("IMGBUILD_CACHE") ?: user_path(app, "XDG_CACHE_HOME", ".cache", "imgbuild");

	if (!path) {
		fail(err, FAULT_SYSTEM, "there is nowhere to keep the cache: HOME is not set");
		return fail_hint(err, "name a folder with --cache or IMGBUILD_CACHE");
	}
	return app->store.path || store_open(&app->store, path, err);
}

const char *app_user_mirrors_file(struct app *app)
{
	return user_path(app, "XDG_CONFIG_HOME", ".config", "imgbuild/mirrors.toml");
}

const char *app_mirrors_file(struct app *app)
{
	const char *named = app->mirrors_path ?: app_variable("IMGBUILD_MIRRORS"),
		   *own = app_user_mirrors_file(app);

	if (named)
		return named;
	return own && file_exists(own) ? own : file_exists(SYSTEM_MIRRORS) ? SYSTEM_MIRRORS : NULL;
}

bool app_open_mirrors(struct app *app, struct error *err)
{
	return app->fetcher.mirrors ||
	       mirrors_open(&app->mirrors_arena, app_mirrors_file(app), getenv, app->reporter,
			    &app->fetcher.mirrors, err);
}

bool app_open_fetcher(struct app *app, struct error *err)
{
	app->fetcher = (struct fetcher){ app->fetcher.mirrors, &app->store, app->reporter,
					 app->offline, &app->fetch_log };
	if (app->fetch_log_path && !app->fetch_log.path &&
	    !fetch_log_open(&app->fetch_log, app->fetch_log_path, err))
		return false;
	return app_open_store(app, err) && app_open_mirrors(app, err);
}

bool app_open_build_context(struct app *app, struct build_context *out, struct error *err)
{
	if (!app_open_fetcher(app, err))
		return false;
	app->artifacts = artifacts_from_mirrors(&app->fetcher);
	*out = (struct build_context){ .store = &app->store,
				       .artifacts = &app->artifacts.artifacts,
				       .parents = &app->family.images,
				       .reporter = app->reporter,
				       .jobs = app->jobs };
	return true;
}

bool app_isolate(struct app *app, const char *flag, bool may_fall_back, enum isolation *out,
		 struct error *err)
{
	bool was_root = geteuid() == 0;

	*out = streq(flag, "chroot") ? ISOLATION_CHROOT : ISOLATION_NAMESPACES;
	if (flag && !streq(flag, isolation_name(*out)))
		return fail(err, FAULT_USAGE,
			    "--isolation must be namespaces or chroot, not \"%s\"", flag);
	if (isolation_prepare(*out, err))
		return true;
	if (flag || !may_fall_back || !was_root)
		return false;
	report(app->reporter, REPORT_WARNING, "%s; falling back to the weaker --isolation chroot",
	       err->message);
	error_release(err);
	*out = ISOLATION_CHROOT;
	return isolation_prepare(*out, err);
}

bool app_take_format(struct app *app, const char *format, struct error *err)
{
	if (app->json && format && !streq(format, "json"))
		return fail(err, FAULT_USAGE, "--json cannot go with --format %s", format);
	app->json |= streq(format, "json");
	return true;
}

void app_print(struct app *app, const char *fmt, ...)
{
	AUTO(arena) scratch = { 0 };
	va_list args;

	console_clear_progress(&app->console);
	va_start(args, fmt);
	puts(text_printable(&scratch, arena_vprintf(&scratch, fmt, args)));
	va_end(args);
}

void app_print_json(struct app *app, cJSON *document)
{
	AUTO(arena) scratch = { 0 };

	console_clear_progress(&app->console);
	fputs(json_print_indented(&scratch, document).ptr, stdout);
	json_release(&document);
}

cJSON *app_error_json(const struct error *err)
{
	return JSON_OBJECT(
		{ "message", json_string(err->message) }, { "exit_code", json_int(err->fault) },
		{ "reason", json_string(err->reason) }, { "detail", json_string(err->detail) },
		{ "hint", json_string(err->hint) });
}
