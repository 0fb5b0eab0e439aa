#include "cli/app.h"

#include "base/io/file.h"
#include "base/store/quota.h"
#include "base/text/path.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "mirrors/registry/vendor.h"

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

void app_finish(struct app *app)
{
	if (app->store.work_path) {
		AUTO(phase) phase = phase_begin(app->reporter, "trimming the cache");

		store_apply_quota(&app->store, app->reporter);
	}
	if (app->timings)
		console_show_timings(&app->console);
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
	if (app->store.path)
		return true;
	if (app->cache_path && !strchr("./", *path) && strchr(path, '/') &&
	    reference_names_host(path) && !file_exists(path))
		report(app->reporter, REPORT_WARNING,
		       "--cache makes the folder %s; for a registry, use --cache-from and "
		       "--cache-to",
		       path);
	return store_open(&app->store, path, err);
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

static void add_beneath(struct arena *arena, struct strings *paths, const char *folder,
			const char *name)
{
	if (folder)
		strings_push(arena, paths, path_join(arena, folder, name));
}

const struct registry_settings *app_registry_settings(struct app *app)
{
	struct arena *arena = &app->arena;
	struct registry_settings *settings = arena_new(arena, struct registry_settings);
	const char *home = app_variable("HOME");
	const char *docker = app_variable("DOCKER_CONFIG")
				     ?: home ? path_join(arena, home, ".docker")
					     : NULL;
	const char *config = app_variable("XDG_CONFIG_HOME")
				     ?: home ? path_join(arena, home, ".config")
					     : NULL;

	*settings = (struct registry_settings){
		.route = { .proxy = app_variable("HTTPS_PROXY") ?: app_variable("https_proxy"),
			   .no_proxy = app_variable("NO_PROXY") ?: app_variable("no_proxy"),
			   .ca_file = app_variable("SSL_CERT_FILE") },
		.plain_http = app->plain_http,
		.offline = app->offline,
		.reporter = app->reporter,
	};
	if (app->plain_http)
		settings->route.proxy = app_variable("HTTP_PROXY") ?: app_variable("http_proxy");
	if (app_variable("REGISTRY_AUTH_FILE"))
		strings_push(arena, &settings->login_files, app_variable("REGISTRY_AUTH_FILE"));
	add_beneath(arena, &settings->login_files, docker, "config.json");
	if (app_variable("XDG_RUNTIME_DIR"))
		add_beneath(arena, &settings->login_files, app_variable("XDG_RUNTIME_DIR"),
			    "containers/auth.json");
	else
		strings_pushf(arena, &settings->login_files, "/run/containers/%u/auth.json",
			      getuid());
	add_beneath(arena, &settings->login_files, config, "containers/auth.json");
	add_beneath(arena, &settings->trust_folders, docker, "certs.d");
	add_beneath(arena, &settings->trust_folders, config, "containers/certs.d");
	strings_push(arena, &settings->trust_folders, "/etc/docker/certs.d");
	strings_push(arena, &settings->trust_folders, "/etc/containers/certs.d");
	return settings;
}

bool app_open_repository(struct app *app, const char *text, bool will_write,
			 struct repository **out, struct error *err)
{
	struct registry_settings settings = *app_registry_settings(app);
	struct reference reference;

	settings.will_write = will_write;
	return reference_parse_repository(&app->arena, text, &reference, err) &&
	       registry_open(&app->arena, &settings, &reference, out, err);
}

bool app_open_fetcher(struct app *app, struct error *err)
{
	app->fetcher = (struct fetcher){ .mirrors = app->fetcher.mirrors,
					 .store = &app->store,
					 .reporter = app->reporter,
					 .offline = app->offline,
					 .log = &app->fetch_log };
	if (app->fetch_log_path && !app->fetch_log.path &&
	    !fetch_log_open(&app->fetch_log, app->fetch_log_path, err))
		return false;
	if (!app_open_store(app, err) || !app_open_mirrors(app, err))
		return false;
	app->fetcher.vendor_registries = vendor_registries_new(&app->arena, app->fetcher.mirrors,
							       app_registry_settings(app));
	return true;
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

bool app_take_format(struct app *app, const char *format, struct strings known, struct error *err)
{
	if (format && !strings_contain(&known, format)) {
		const char *last = known.items[--known.len];

		return fail(err, FAULT_USAGE, "--format must be %s or %s, not \"%s\"",
			    strings_join(&app->arena, &known, ", "), last, format);
	}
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
