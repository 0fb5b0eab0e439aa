#include "mirrors/mirrors.h"

#include "base/io/file.h"
#include "base/text/path.h"
#include "base/text/suggest.h"
#include "mirrors/adopt.h"
#include "mirrors/mirrors_file.h"

#include <pthread.h>

struct mirrors {
	const char *path;
	variable_lookup *variable;
	struct reporter *reporter;
	pthread_mutex_t mutex;
	struct arena *arena; /* used only under the mutex */
	struct mirrors_file file;
	struct mirror_list public; /* not approved by anyone, and so not listed */
	const char *vendor_kind;   /* "folder" or "repository" if the path names one */
};

static bool open_vendor_folder(struct mirrors *mirrors, struct error *err)
{
	struct url url;

	if (!file_is_folder(path_join(mirrors->arena, mirrors->path, VENDOR_FILES))) {
		fail(err, FAULT_INPUT, "%s is a folder, but `imgbuild vendor` did not write it",
		     mirrors->path);
		return fail_hint(err, "name a mirrors file or a vendor folder");
	}
	if (!url_parse_location(mirrors->arena, ".", mirrors->path, &url, err))
		return false;
	vec_push(mirrors->arena, &mirrors->file.shared.vendors, url);
	mirrors->vendor_kind = "folder";
	return true;
}

static bool load(struct mirrors *mirrors, struct error *err)
{
	if (starts_with(mirrors->path, VENDOR_REGISTRY_PREFIX)) {
		mirrors->vendor_kind = "repository";
		return mirrors_file_add_registry(mirrors->arena, &mirrors->file, mirrors->path,
						 err);
	}
	if (file_is_folder(mirrors->path))
		return open_vendor_folder(mirrors, err);
	return mirrors_file_load(mirrors->arena, mirrors->path, &mirrors->file, err);
}

bool mirrors_open(struct arena *arena, const char *path, variable_lookup *variable,
		  struct reporter *reporter, struct mirrors **out, struct error *err)
{
	struct mirrors *mirrors = arena_new(arena, struct mirrors);

	*mirrors = (struct mirrors){ path, variable, reporter, PTHREAD_MUTEX_INITIALIZER, arena };
	mirrors->file.shared = mirror_defaults();
	if (path && !load(mirrors, err))
		return false;
	*out = mirrors;
	return true;
}

bool mirrors_are_adopted(const struct mirrors *mirrors)
{
	return !mirrors->path;
}

const char *mirrors_variable(const struct mirrors *mirrors, const char *name)
{
	const char *value = mirrors->variable(name);

	return value && *value ? value : NULL;
}

static const struct mirror *find_in(const struct mirror_list *list, const char *name)
{
	vec_each (mirror, list)
		if (streq((*mirror)->name, name))
			return *mirror;
	return NULL;
}

static const struct mirror *find_or_adopt(struct mirrors *mirrors, const char *name,
					  struct reporter *reporter)
{
	const struct mirror *known =
		find_in(&mirrors->file.mirrors, name) ?: find_in(&mirrors->public, name);

	if (known || mirrors->path)
		return known;
	struct mirror *mirror = mirror_new(mirrors->arena, &mirrors->file.shared, name);

	if (!adopt_mirror(mirrors->arena, mirrors->variable, mirror))
		return NULL;
	report(reporter, REPORT_NOTE, "no mirrors file, so \"%s\" is adopted from %s: %s", name,
	       mirror->source, mirror->urls.items[0].shown);
	vec_push(mirrors->arena, &mirrors->file.mirrors, mirror);
	return mirror;
}

static const char *suggest_approved(struct arena *arena, const struct mirrors *mirrors,
				    const char *name)
{
	struct strings names = { 0 };

	vec_each (mirror, &mirrors->file.mirrors)
		strings_push(arena, &names, (*mirror)->name);
	return suggest(arena, name, &names);
}

static bool fail_unapproved(const struct mirrors *mirrors, const char *name, struct error *err)
{
	if (mirrors->vendor_kind) {
		fail(err, FAULT_INPUT, "this needs the mirror \"%s\", and %s is a vendor %s", name,
		     mirrors->path, mirrors->vendor_kind);
		return fail_hint(err, "it holds no index: lock where the mirrors can be reached, "
				      "then run `imgbuild vendor` again");
	}
	if (mirrors->path)
		fail(err, FAULT_INPUT, "the mirror \"%s\" is not approved in %s", name,
		     mirrors->path);
	else
		fail(err, FAULT_INPUT,
		     "there is no mirrors file, and this machine's settings name no mirror \"%s\"",
		     name);
	if (strstr(name, "://"))
		return fail_hint(err, "a recipe names a mirror, never a URL: approve it with "
				      "`imgbuild mirrors add NAME URL`, and write that NAME");
	AUTO(arena) scratch = { 0 };
	const char *near = suggest_approved(&scratch, mirrors, name);

	if (near)
		return fail_hint(err,
				 "did you mean %s? If not, approve it: imgbuild mirrors add %s URL",
				 near, name);
	return fail_hint(err, "approve one: imgbuild mirrors add %s https://mirror.example.com/%s",
			 name, name);
}

bool mirrors_find(struct mirrors *mirrors, const char *name, const struct mirror **out,
		  struct error *err)
{
	pthread_mutex_lock(&mirrors->mutex);
	*out = find_or_adopt(mirrors, name, mirrors->reporter);
	pthread_mutex_unlock(&mirrors->mutex);
	return *out || fail_unapproved(mirrors, name, err);
}

bool mirrors_find_pinned(struct mirrors *mirrors, const char *name, const struct mirror **out,
			 struct error *err)
{
	pthread_mutex_lock(&mirrors->mutex);
	*out = find_or_adopt(mirrors, name, mirrors->reporter);
	if (!*out && mirrors_have_vendor(mirrors))
		*out = mirror_new(mirrors->arena, &mirrors->file.shared, name);
	pthread_mutex_unlock(&mirrors->mutex);
	return *out || fail_unapproved(mirrors, name, err);
}

static struct mirror *add_public(struct mirrors *mirrors, const char *name)
{
	struct mirror *mirror = mirror_new(mirrors->arena, &mirrors->file.shared, name);

	mirror->is_public_only = mirror->follows_links = true;
	adopt_route(mirrors->variable, mirror);
	vec_push(mirrors->arena, &mirrors->public, mirror);
	return mirror;
}

const struct mirror *mirrors_public(struct mirrors *mirrors)
{
	static const char name[] = "(public)";

	pthread_mutex_lock(&mirrors->mutex);
	const struct mirror *mirror = find_in(&mirrors->public, name) ?: add_public(mirrors, name);

	pthread_mutex_unlock(&mirrors->mutex);
	return mirror;
}

bool mirrors_public_registry(struct mirrors *mirrors, const char *host, const struct mirror **out,
			     struct error *err)
{
	struct arena *arena = mirrors->arena;
	struct url url;

	pthread_mutex_lock(&mirrors->mutex);
	*out = find_in(&mirrors->public, host);
	if (!*out && url_parse(arena, arena_printf(arena, "https://%s", host), &url, err)) {
		struct mirror *mirror = add_public(mirrors, host);

		vec_push(arena, &mirror->urls, url);
		report(mirrors->reporter, REPORT_NOTE, "no mirrors file, so %s itself is asked",
		       host);
		*out = mirror;
	}
	pthread_mutex_unlock(&mirrors->mutex);
	return *out;
}

struct mirror_list mirrors_list(struct mirrors *mirrors)
{
	pthread_mutex_lock(&mirrors->mutex);
	for (size_t i = 0; adoptable_name(i); i++)
		find_or_adopt(mirrors, adoptable_name(i), NULL);
	struct mirror_list list = mirrors->file.mirrors;

	pthread_mutex_unlock(&mirrors->mutex);
	return list;
}

const struct urls *mirrors_vendors(const struct mirrors *mirrors)
{
	return &mirrors->file.shared.vendors;
}

const struct strings *mirrors_vendor_registries(const struct mirrors *mirrors)
{
	return &mirrors->file.vendor_registries;
}

bool mirrors_have_vendor(const struct mirrors *mirrors)
{
	return mirrors->file.shared.vendors.len || mirrors->file.vendor_registries.len;
}

bool mirrors_authorization(struct arena *arena, const struct mirrors *mirrors,
			   const struct mirror *mirror, const char **out, struct error *err)
{
	const char *name = mirror->token_env ?: mirror->password_env;
	const char *secret = name ? mirrors_variable(mirrors, name) : NULL;

	*out = NULL;
	if (!name)
		return true;
	if (!secret || strpbrk(secret, "\r\n")) {
		fail(err, FAULT_INPUT, "the mirror \"%s\" needs a secret in the variable %s",
		     mirror->name, name);
		return fail_hint(err, "set %s, on one line", name);
	}
	*out = mirror->token_env ? arena_printf(arena, "Bearer %s", secret)
				 : http_basic_login(arena, mirror->username ?: "", secret);
	return true;
}
