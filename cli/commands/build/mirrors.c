#include "base/io/file.h"
#include "base/text/text.h"
#include "base/toml/toml.h"
#include "builder/dockerfile/dockerfile.h"
#include "builder/lock/recording.h"
#include "builder/lock/servers.h"
#include "cli/command.h"
#include "mirrors/link_hosts.h"
#include "mirrors/mirrors_edit.h"

static struct strings shown_urls(struct app *app, const struct urls *urls)
{
	struct strings texts = { 0 };

	vec_each (url, urls)
		strings_push(&app->arena, &texts, url->shown);
	return texts;
}

/* Without its password. */
static const char *shown_proxy(struct app *app, const struct mirror *mirror)
{
	bool is_plain = streq(mirror->urls.items[0].scheme, "http");
	const char *proxy = is_plain ? mirror->http_proxy : mirror->route.proxy;

	if (!proxy || !*proxy)
		return NULL;
	const char *login_end = strrchr(proxy, '@'), *host = strstr(proxy, "://");

	if (!login_end)
		return proxy;
	host = host && host < login_end ? host + 3 : proxy;
	return arena_printf(&app->arena, "%.*s%s", (int)(host - proxy), proxy, login_end + 1);
}

static struct strings replaced(struct app *app, const struct mirror *mirror)
{
	struct strings texts = shown_urls(app, &mirror->replaces);

	strings_extend(&app->arena, &texts, &mirror->registries);
	return texts;
}

static cJSON *mirror_json(struct app *app, const struct mirror *mirror)
{
	struct strings urls = shown_urls(app, &mirror->urls),
		       hosts = shown_urls(app, &mirror->hosts), replaces = replaced(app, mirror);

	return JSON_OBJECT(
		{ "name", json_string(mirror->name) }, { "source", json_string(mirror->source) },
		{ "adopted", json_bool(mirror->follows_links) }, { "urls", json_strings(&urls) },
		{ "hosts", json_strings(&hosts) }, { "replaces", json_strings(&replaces) },
		{ "keyring", json_string(mirror->keyring) },
		{ "check_valid_until", json_bool(mirror->check_valid_until) },
		{ "proxy", json_string(shown_proxy(app, mirror)) },
		{ "ca_file", json_string(mirror->route.ca_file) },
		{ "client_cert", json_string(mirror->route.client_cert) },
		{ "token_env", json_string(mirror->token_env) },
		{ "username", json_string(mirror->username) },
		{ "password_env", json_string(mirror->password_env) });
}

static void print_setting(struct app *app, const char *label, const char *value)
{
	if (value)
		app_print(app, "  %-12s %s", label, value);
}

static void print_mirror(struct app *app, const struct mirror *mirror)
{
	const char *variable = mirror->token_env ?: mirror->password_env;
	const struct strings replaces = replaced(app, mirror);

	app_print(app, "%s (%sfrom %s)", mirror->name, mirror->follows_links ? "adopted " : "",
		  mirror->source);
	vec_each (url, &mirror->urls)
		print_setting(app, "url", url->shown);
	vec_each (host, &mirror->hosts)
		print_setting(app, "also", host->shown);
	print_setting(app, "also",
		      mirror->follows_links ? "its own links, at public addresses" : NULL);
	vec_each (prefix, &replaces)
		print_setting(app, "replaces", *prefix);
	print_setting(app, "keyring", mirror->keyring);
	print_setting(app, "Valid-Until", mirror->check_valid_until ? NULL : "not checked");
	print_setting(app, "proxy", shown_proxy(app, mirror));
	print_setting(app, "CA", mirror->route.ca_file);
	print_setting(app, "certificate", mirror->route.client_cert);
	print_setting(app, "username", mirror->username);
	if (variable)
		app_print(app, "  %-12s $%s%s", mirror->token_env ? "token" : "password", variable,
			  mirrors_variable(app->fetcher.mirrors, variable) ? "" : " (not set)");
}

static bool show(struct app *app, const void *arguments UNUSED, struct error *err)
{
	if (!app_open_mirrors(app, err))
		return false;
	struct mirror_list list = mirrors_list(app->fetcher.mirrors);
	struct strings vendors = shown_urls(app, mirrors_vendors(app->fetcher.mirrors));

	strings_extend(&app->arena, &vendors, mirrors_vendor_registries(app->fetcher.mirrors));

	if (app->json) {
		cJSON *mirrors = cJSON_CreateArray();

		vec_each (mirror, &list)
			json_append(mirrors, mirror_json(app, *mirror));
		app_print_json(app, JSON_OBJECT({ "file", json_string(app_mirrors_file(app)) },
						{ "vendor", json_strings(&vendors) },
						{ "mirrors", mirrors }));
		return true;
	}
	vec_each (vendor, &vendors)
		app_print(app, "vendor %s %s",
			  starts_with(*vendor, VENDOR_REGISTRY_PREFIX) ? "repository" : "folder",
			  *vendor);
	vec_each (mirror, &list)
		print_mirror(app, *mirror);
	if (!list.len && !vendors.len)
		report(app->reporter, REPORT_NOTE,
		       "no mirror is approved; add one with `imgbuild mirrors add NAME URL`");
	return true;
}

const struct command mirrors_command = {
	.name = "mirrors",
	.operands = "",
	.summary = "Show the approved mirrors and where each came from",
	.uses = USES_MIRRORS,
	.run = show,
};

static bool file_to_edit(struct app *app, const char **path, struct error *err)
{
	*path = app_mirrors_file(app) ?: app_user_mirrors_file(app);
	if (*path)
		return true;
	fail(err, FAULT_SYSTEM, "there is nowhere to keep a mirrors file: HOME is not set");
	return fail_hint(err, "name one with --mirrors or IMGBUILD_MIRRORS");
}

static void note_end_of_adoption(struct app *app)
{
	report(app->reporter, REPORT_NOTE,
	       "with a mirrors file, only what it lists is approved: nothing is adopted "
	       "from this machine, unless you run `imgbuild mirrors adopt`");
}

static bool add(struct app *app, const void *arguments, struct error *err)
{
	struct mirror_addition addition = *(const struct mirror_addition *)arguments;
	const char *path;

	addition.name = app->operands.items[0];
	addition.urls = (struct strings){ app->operands.items + 1, app->operands.len - 1 };
	if (!addition.urls.len && !addition.may_update) {
		fail(err, FAULT_USAGE, "a new mirror needs a URL");
		return fail_hint(err, "imgbuild mirrors add NAME URL...; or --update to amend one");
	}
	if (!file_to_edit(app, &path, err))
		return false;
	bool existed = file_exists(path);

	if (!mirrors_file_add(path, &addition, err))
		return false;
	if (!existed)
		note_end_of_adoption(app);
	if (app->json)
		app_print_json(app, JSON_OBJECT({ "file", json_string(path) },
						{ "name", json_string(addition.name) }));
	else
		app_print(app, "approved \"%s\" in %s", addition.name, path);
	return true;
}

static const struct flag add_flags[] = {
	{ "host", FLAG_LIST, offsetof(struct mirror_addition, hosts), "HOST",
	  "also allow links and redirects to this host" },
	{ "replaces", FLAG_LIST, offsetof(struct mirror_addition, replaces), "PREFIX",
	  "redirect this URL prefix, or REGISTRY[/PATH] in FROM, to it" },
	{ "keyring", FLAG_TEXT, offsetof(struct mirror_addition, keyring), "FILE",
	  "the keys that sign an apt repository" },
	{ "update", FLAG_SWITCH, offsetof(struct mirror_addition, may_update), NULL,
	  "add URLs, hosts or prefixes to an existing mirror" },
	{ 0 },
};

const struct command mirrors_add_command = {
	.name = "mirrors add",
	.operands = "NAME URL...",
	.min_operands = 1,
	.max_operands = ANY_NUMBER,
	.summary = "Approve a mirror",
	.details = "Adds it to the mirrors file in use, or creates one for your user. URLs are\n"
		   "tried in order.",
	.uses = USES_MIRRORS,
	.flags = add_flags,
	.args_size = sizeof(struct mirror_addition),
	.run = add,
};

static void print_approved(struct app *app, const char *path, const struct strings *names)
{
	if (app->json) {
		app_print_json(app, JSON_OBJECT({ "file", json_string(path) },
						{ "names", json_strings(names) }));
		return;
	}
	vec_each (name, names)
		app_print(app, "approved \"%s\" in %s", *name, path);
	if (!names->len)
		app_print(app, "nothing to approve in %s", path);
}

static struct strings route_settings(struct app *app, const struct mirror *mirror)
{
	const char *proxy = shown_proxy(app, mirror);
	struct strings settings = { 0 };

	if (proxy)
		strings_pushf(&app->arena, &settings, "proxy=%s", proxy);
	if (proxy && !streq(proxy, mirror->route.proxy) && !streq(proxy, mirror->http_proxy))
		report(app->reporter, REPORT_WARNING,
		       "the proxy of \"%s\" is written without its login", mirror->name);
	if (mirror->route.ca_file)
		strings_pushf(&app->arena, &settings, "ca_file=%s", mirror->route.ca_file);
	if (mirror->route.client_cert)
		strings_pushf(&app->arena, &settings, "client_cert=%s", mirror->route.client_cert);
	return settings;
}

static bool adopt(struct app *app, const void *arguments UNUSED, struct error *err)
{
	struct strings names = { 0 };
	const char *path;

	/* The machine's own stand in for the file's, which need not exist yet. */
	if (!file_to_edit(app, &path, err) ||
	    !mirrors_open(&app->mirrors_arena, NULL, getenv, NULL, &app->fetcher.mirrors, err) ||
	    !app_open_fetcher(app, err))
		return false;
	const struct mirror_list list = mirrors_list(app->fetcher.mirrors);

	vec_each (mirror, &list) {
		struct mirror_addition addition = {
			.name = (*mirror)->name,
			.urls = shown_urls(app, &(*mirror)->urls),
			.settings = route_settings(app, *mirror),
			.may_update = true,
		};
		AUTO(error) unread = { 0 };

		if (!link_hosts(&app->arena, &app->fetcher, *mirror, &addition.hosts, &unread))
			report(app->reporter, REPORT_WARNING,
			       "cannot tell where the links of \"%s\" lead: %s", addition.name,
			       unread.message);
		if (!mirrors_file_add(path, &addition, err))
			return false;
		strings_push(&app->arena, &names, addition.name);
	}
	print_approved(app, path, &names);
	return true;
}

const struct command mirrors_adopt_command = {
	.name = "mirrors adopt",
	.operands = "",
	.summary = "Approve this machine's apt, pip, npm and conda mirrors",
	.details = "Adds them to the mirrors file in use, or creates one for your user. It\n"
		   "reads one page of each index, and also approves the hosts that the page\n"
		   "links to.",
	.uses = USES_CACHE | USES_MIRRORS,
	.run = adopt,
};

static bool approve(struct app *app, const void *arguments UNUSED, struct error *err)
{
	const char *lock_path = app->operands.items[0], *path;
	struct arena *arena = &app->arena;
	struct strings names = { 0 };
	struct answers answers;
	struct lock lock;
	struct str text;

	if (dockerfile_is_named(lock_path) || ends_with(lock_path, ".toml")) {
		fail(err, FAULT_USAGE, "%s is not a lock", lock_path);
		return fail_hint(err, "name the .lock file beside it");
	}
	if (!text_read_file(arena, lock_path, TOML_MAX_SIZE, &text, err) ||
	    !lock_parse(arena, lock_path, text, &lock, err) ||
	    !recordings_read_answers(arena, &lock, &answers, err))
		return false;
	if (!file_to_edit(app, &path, err))
		return false;
	bool existed = file_exists(path);
	struct mirrors *mirrors;

	if (!mirrors_open(&app->mirrors_arena, existed ? path : NULL, getenv, NULL, &mirrors, err))
		return false;
	const struct asked_servers servers = servers_asked(arena, mirrors, &answers);

	vec_each (server, &servers) {
		const struct mirror_addition addition = { .name = server->name,
							  .urls = STRINGS(server->origin),
							  .hosts = server->leads_to,
							  .may_update = true };

		if (server->is_approved)
			continue;
		if (!mirrors_file_add(path, &addition, err))
			return false;
		strings_push(arena, &names, server->name);
	}
	strings_sort_unique(&names);
	if (names.len && !existed)
		note_end_of_adoption(app);
	print_approved(app, path, &names);
	return true;
}

const struct command mirrors_approve_command = {
	.name = "mirrors approve",
	.operands = "LOCK",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "Approve the servers that a lock's steps used",
	.details = "Adds the servers that no mirror covers yet to the mirrors file in use, or\n"
		   "creates one for your user. Review the lock first: its author chose them.",
	.uses = USES_MIRRORS,
	.run = approve,
};
