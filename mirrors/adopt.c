#include "mirrors/adopt.h"

#include "base/file.h"
#include "base/process.h"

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

static void add_url(struct arena *arena, struct mirror *mirror, struct str text)
{
	AUTO(error) ignored = { 0 };
	struct url url;

	if (!url_parse(arena, str_dup(arena, text), &url, &ignored))
		return;
	vec_each (known, &mirror->urls)
		if (streq(known->text, url.text))
			return;
	vec_push(arena, &mirror->urls, url);
}

/* The codename of this machine's release, if it runs Debian. */
static struct str debian_codename(struct arena *arena)
{
	AUTO(error) ignored = { 0 };
	struct str text, codename = { 0 };
	bool is_debian = false;

	if (!file_read(arena, "/etc/os-release", MIB, &text, &ignored))
		return codename;
	for (struct str line; str_next_line(&text, &line);) {
		is_debian |= str_is(line, "ID=debian");
		if (str_eat_prefix(&line, "VERSION_CODENAME="))
			codename = line;
	}
	return is_debian ? codename : (struct str){ 0 };
}

static void adopt_from_apt(struct arena *arena, struct mirror *mirror)
{
	bool security = streq(mirror->name, "debian-security");
	struct str uri, line;
	struct str targets =
		ask(arena, STRINGS("apt-get", "indextargets", "--format", "$(REPO_URI) $(LABEL)"));

	while (str_next_line(&targets, &line))
		if (str_cut(line, ' ', &uri, &line) &&
		    str_is(line, security ? "Debian-Security" : "Debian"))
			add_url(arena, mirror, uri);
	if (mirror->urls.len)
		return;

	/* Before its first update apt knows no labels, only the suites that it was given. */
	struct str codename = debian_codename(arena);

	targets = ask(arena, STRINGS("apt-get", "indextargets", "--no-release-info", "--format",
				     "$(REPO_URI) $(RELEASE)"));
	while (codename.len && str_next_line(&targets, &line))
		if (str_cut(line, ' ', &uri, &line) &&
		    (!security || str_eat_suffix(&line, "-security")) && str_eq(line, codename))
			add_url(arena, mirror, uri);
}

static void adopt_from_pip(struct arena *arena, struct mirror *mirror)
{
	/* pip has no command that prints a default, so ask its own option parser. */
	static const char script[] = "from pip._internal.commands import create_command\n"
				     "print(create_command('install').parse_args([])[0].index_url)";

	add_url(arena, mirror, ask(arena, STRINGS("python3", "-c", script)));
}

static void adopt_from_npm(struct arena *arena, struct mirror *mirror)
{
	add_url(arena, mirror, ask(arena, STRINGS("npm", "config", "get", "registry")));
}

bool adopt_mirror(struct arena *arena, variable_lookup *variable, struct mirror *mirror)
{
	static const struct {
		const char *name, *tool;
		void (*adopt)(struct arena *arena, struct mirror *mirror);
	} adoptable[] = {
		{ "debian", "apt", adopt_from_apt },
		{ "debian-security", "apt", adopt_from_apt },
		{ "pypi", "pip", adopt_from_pip },
		{ "npm", "npm", adopt_from_npm },
	};

	for (size_t i = 0; i < ARRAY_LEN(adoptable); i++) {
		if (!streq(mirror->name, adoptable[i].name))
			continue;
		mirror->source = adoptable[i].tool;
		adoptable[i].adopt(arena, mirror);
	}
	if (!mirror->urls.len)
		return false;
	bool secure = streq(mirror->urls.items[0].scheme, "https");

	mirror->follows_links = true;
	mirror->route.proxy = secure ? variable("https_proxy") ?: variable("HTTPS_PROXY")
				     : variable("http_proxy");
	mirror->route.no_proxy = variable("no_proxy") ?: variable("NO_PROXY");
	return true;
}
