#include "mirrors/adopt.h"

#include "base/io/file.h"
#include "base/io/process.h"
#include "base/json/json.h"

struct adoption {
	struct arena *arena;
	variable_lookup *variable;
	struct mirror *mirror;
};

/* Runs in the root folder, where no project's settings apply. Failure reads as no answer. */
static struct str ask(struct arena *arena, struct strings argv)
{
	AUTO(error) ignored = { 0 };
	struct str output;

	if (!process_check(arena, &(struct process){ argv, .folder = "/" }, FAULT_SYSTEM, &output,
			   &ignored))
		return str_from("");
	return str_trim(output);
}

static struct str read_if_there(struct arena *arena, const char *path)
{
	AUTO(error) ignored = { 0 };
	struct str text;

	return file_read(arena, path, MIB, &text, &ignored) ? text : str_from("");
}

/* From lines of KEY=VALUE, which may be in quotes. NULL for a missing or empty one. */
static const char *setting(struct arena *arena, struct str lines, const char *key)
{
	for (struct str line, name, value; str_next_line(&lines, &line);) {
		if (!str_cut(line, '=', &name, &value) || !str_is(name, key))
			continue;
		if (str_eat_prefix(&value, "'") || str_eat_prefix(&value, "\""))
			value.len -= value.len > 0;
		return value.len && !str_is(value, "null") ? str_dup(arena, value) : NULL;
	}
	return NULL;
}

static const char *variable(const struct adoption *adoption, const char *name)
{
	const char *value = adoption->variable(name);

	return value && *value ? value : NULL;
}

static void add_url(const struct adoption *adoption, const char *text)
{
	AUTO(error) ignored = { 0 };
	struct url url;

	if (!text || !url_parse(adoption->arena, text, &url, &ignored))
		return;
	url.user = url.password = NULL;
	vec_each (known, &adoption->mirror->urls)
		if (streq(known->text, url.text))
			return;
	vec_push(adoption->arena, &adoption->mirror->urls, url);
}

/* A "mirror+file:" source names a list of URLs, one to a line, as in apt-transport-mirror(1). */
static void add_apt_source(const struct adoption *adoption, struct str uri)
{
	struct arena *arena = adoption->arena;

	if (!str_eat_prefix(&uri, "mirror+file:")) {
		add_url(adoption, str_dup(arena, uri));
		return;
	}
	str_eat_suffix(&uri, "/");
	struct str list = read_if_there(arena, str_dup(arena, uri));

	for (struct str line; str_next_line(&list, &line);)
		if (str_next_word(&line, &uri) && *uri.ptr != '#')
			add_url(adoption, str_dup(arena, uri));
}

static void find_apt_sources(const struct adoption *adoption)
{
	struct arena *arena = adoption->arena;
	bool security = streq(adoption->mirror->name, "debian-security");
	struct str uri, line;
	struct str targets =
		ask(arena, STRINGS("apt-get", "indextargets", "--format", "$(REPO_URI) $(LABEL)"));

	while (str_next_line(&targets, &line))
		if (str_cut(line, ' ', &uri, &line) &&
		    str_is(line, security ? "Debian-Security" : "Debian"))
			add_apt_source(adoption, uri);
	struct str system = read_if_there(arena, "/etc/os-release");
	const char *codename = setting(arena, system, "VERSION_CODENAME");

	if (adoption->mirror->urls.len || !codename ||
	    !streq(setting(arena, system, "ID"), "debian"))
		return;

	/* Before its first update apt knows no labels, only the suites that it was given. */
	targets = ask(arena, STRINGS("apt-get", "indextargets", "--no-release-info", "--format",
				     "$(REPO_URI) $(RELEASE)"));
	while (str_next_line(&targets, &line))
		if (str_cut(line, ' ', &uri, &line) &&
		    (!security || str_eat_suffix(&line, "-security")) && str_is(line, codename))
			add_apt_source(adoption, uri);
}

static void adopt_from_apt(const struct adoption *adoption)
{
	struct arena *arena = adoption->arena;
	struct mirror *mirror = adoption->mirror;

	find_apt_sources(adoption);
	if (!mirror->urls.len)
		return;
	const char *host = mirror->urls.items[0].host;
	/* Of two answers for one name, the first is taken. */
	struct str answers =
		ask(arena, STRINGS("apt-config", "shell", "http",
				   arena_printf(arena, "Acquire::http::Proxy::%s", host), "http",
				   "Acquire::http::Proxy", "https",
				   arena_printf(arena, "Acquire::https::Proxy::%s", host), "https",
				   "Acquire::https::Proxy", "ca",
				   arena_printf(arena, "Acquire::https::%s::CaInfo", host), "ca",
				   "Acquire::https::CaInfo"));
	const char *http = setting(arena, answers, "http");
	const char *https = setting(arena, answers, "https") ?: http;

	mirror->http_proxy = streq(http, "DIRECT") ? "" : http;
	mirror->route.proxy = streq(https, "DIRECT") ? "" : https;
	mirror->route.ca_file = setting(arena, answers, "ca");
}

static void adopt_from_pip(const struct adoption *adoption)
{
	/* pip has no command that prints a default, so ask its own option parser. */
	static const char script[] = "from pip._internal.commands import create_command\n"
				     "options = create_command('install').parse_args([])[0]\n"
				     "for key in 'index_url', 'proxy', 'cert', 'client_cert':\n"
				     "    print(key, getattr(options, key) or '', sep='=')";
	struct arena *arena = adoption->arena;
	struct str answers = ask(arena, STRINGS("python3", "-c", script));
	struct http_route *route = &adoption->mirror->route;

	add_url(adoption, setting(arena, answers, "index_url"));
	route->proxy = adoption->mirror->http_proxy = setting(arena, answers, "proxy");
	route->client_cert = setting(arena, answers, "client_cert");
	route->ca_file = setting(arena, answers, "cert")
				 ?: variable(adoption, "REQUESTS_CA_BUNDLE")
					    ?: variable(adoption, "CURL_CA_BUNDLE");
}

static void adopt_from_npm(const struct adoption *adoption)
{
	struct arena *arena = adoption->arena;
	struct mirror *mirror = adoption->mirror;
	struct str answers = ask(arena, STRINGS("npm", "config", "get", "registry", "cafile"));
	/* Asked apart, since npm refuses the whole question if a proxy has a password. */
	struct str proxies =
		ask(arena, STRINGS("npm", "config", "get", "proxy", "https-proxy", "noproxy"));

	add_url(adoption, setting(arena, answers, "registry"));
	mirror->route.ca_file =
		setting(arena, answers, "cafile") ?: variable(adoption, "NODE_EXTRA_CA_CERTS");
	mirror->route.proxy = mirror->http_proxy =
		setting(arena, proxies, "https-proxy") ?: setting(arena, proxies, "proxy");
	mirror->route.no_proxy = setting(arena, proxies, "noproxy");
}

static cJSON *ask_for_json(struct arena *arena, struct strings argv)
{
	AUTO(error) ignored = { 0 };
	cJSON *answer = NULL;

	return json_parse(ask(arena, argv), &answer, &ignored) ? answer : NULL;
}

/* From the URL of one platform's folder. A channel may have a token in its path, as "/t/TOKEN/". */
static const char *conda_channel(struct arena *arena, const char *folder)
{
	const char *end = strrchr(folder, '/'), *token = strstr(folder, "/t/");
	const char *after = token ? strchr(token + strlen("/t/"), '/') : NULL;

	if (!end)
		return NULL;
	if (after && after < end)
		return arena_printf(arena, "%.*s%.*s", (int)(token - folder), folder,
				    (int)(end - after), after);
	return arena_copy(arena, folder, end - folder);
}

/* The first channel only: a mirror's further URLs must serve the same files. */
static void adopt_from_conda(const struct adoption *adoption)
{
	struct arena *arena = adoption->arena;
	struct mirror *mirror = adoption->mirror;
	const bool is_micromamba = process_find(arena, "micromamba");
	const char *tool = mirror->source = is_micromamba ? "micromamba" : "conda";
	AUTO_JSON info = ask_for_json(arena, STRINGS(tool, "info", "--json"));
	const char *first = cJSON_GetStringValue(json_first(json_get(info, "channels")));

	if (!first)
		return;
	AUTO_JSON settings =
		ask_for_json(arena, STRINGS(tool, "config", is_micromamba ? "list" : "--show",
					    "--json", "ssl_verify", "proxy_servers"));
	const cJSON *proxies = json_get(settings, "proxy_servers");
	const char *ca_file = json_text(settings, "ssl_verify");

	add_url(adoption, conda_channel(arena, first));
	mirror->http_proxy = arena_strdup(arena, json_text(proxies, "http"));
	mirror->route.proxy = arena_strdup(arena, json_text(proxies, "https"));
	mirror->route.ca_file = ca_file && *ca_file == '/' ? arena_strdup(arena, ca_file) : NULL;
}

void adopt_route(variable_lookup *lookup, struct mirror *mirror)
{
	const struct adoption *adoption = &(struct adoption){ .variable = lookup };
	struct http_route *route = &mirror->route;

	if (!mirror->http_proxy)
		mirror->http_proxy =
			variable(adoption, "http_proxy") ?: variable(adoption, "HTTP_PROXY");
	if (!route->proxy)
		route->proxy =
			variable(adoption, "https_proxy") ?: variable(adoption, "HTTPS_PROXY");
	if (!route->no_proxy)
		route->no_proxy = variable(adoption, "no_proxy") ?: variable(adoption, "NO_PROXY");
	if (!route->ca_file)
		route->ca_file = variable(adoption, "SSL_CERT_FILE");
}

static const struct {
	const char *name, *tool;
	void (*adopt)(const struct adoption *adoption);
} adoptable[] = {
	{ "debian", "apt", adopt_from_apt },	{ "debian-security", "apt", adopt_from_apt },
	{ "pypi", "pip", adopt_from_pip },	{ "npm", "npm", adopt_from_npm },
	{ "conda", "conda", adopt_from_conda },
};

const char *adoptable_name(size_t index)
{
	return index < ARRAY_LEN(adoptable) ? adoptable[index].name : NULL;
}

bool adopt_mirror(struct arena *arena, variable_lookup *lookup, struct mirror *mirror)
{
	const struct adoption adoption = { arena, lookup, mirror };

	for (size_t i = 0; i < ARRAY_LEN(adoptable); i++) {
		if (!streq(mirror->name, adoptable[i].name))
			continue;
		mirror->source = adoptable[i].tool;
		mirror->follows_links = true;
		adoptable[i].adopt(&adoption);
		adopt_route(lookup, mirror);
	}
	return mirror->urls.len;
}
