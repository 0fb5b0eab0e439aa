#include "cli/cache_flags.h"

#include "cli/key_flag.h"

static bool check_repository(struct app *app, const char *flag, const char *text, struct error *err)
{
	struct reference reference;

	if (app->offline) {
		fail(err, FAULT_USAGE, "%s needs the network, which --offline forbids", flag);
		return fail_hint(err, "leave out one of the two");
	}
	if (starts_with(text, "type=")) {
		fail(err, FAULT_USAGE, "%s takes a repository, not \"%s\"", flag, text);
		return fail_hint(err, "write only the registry and the path, as in "
				      "registry.example.com/team/cache");
	}
	if (strchr("./", *text)) {
		fail(err, FAULT_USAGE, "%s takes a repository in a registry, and %s is a folder",
		     flag, text);
		return fail_hint(err, "--cache names a local folder");
	}
	return reference_parse_repository(&app->arena, text, &reference, err) ||
	       fail_within(err, "%s", flag);
}

static bool check(struct app *app, const struct cache_flags *flags, struct error *err)
{
	if (flags->keys.len && !flags->from.len) {
		fail(err, FAULT_USAGE, "--cache-key is of use only with --cache-from");
		return fail_hint(err, "add --cache-from REPOSITORY");
	}
	if (flags->signing_key && !flags->to)
		return fail(err, FAULT_USAGE, "--cache-signing-key is of use only with --cache-to");
	if (flags->keys.len > CACHE_MAX_KEYS)
		return fail(err, FAULT_USAGE, "--cache-key may be given at most %d times",
			    CACHE_MAX_KEYS);
	vec_each (text, &flags->from)
		if (!check_repository(app, "--cache-from", *text, err))
			return false;
	return !flags->to || check_repository(app, "--cache-to", flags->to, err);
}

bool cache_flags_prepare(struct app *app, const struct cache_flags *flags,
			 const struct key *build_key, struct cache_keys *out, struct error *err)
{
	if (!check(app, flags, err))
		return false;
	if (flags->signing_key &&
	    !key_flag_load_private(app, flags->signing_key, &out->signer, err))
		return false;
	if (!flags->signing_key && build_key && build_key->pair)
		out->signer = key_share(build_key);
	vec_each (flag, &flags->keys)
		if (!key_flag_load_public(app, *flag, &out->trusted[out->trusted_count++], err))
			return false;
	if (!out->trusted_count && out->signer.pair)
		out->trusted[out->trusted_count++] = key_share(&out->signer);
	if (flags->to && !out->signer.pair) {
		fail(err, FAULT_USAGE, "--cache-to needs a key to sign the entries with");
		return fail_hint(
			err,
			"give one with --key, or for the cache alone with --cache-signing-key");
	}
	if (flags->from.len && !out->trusted_count) {
		fail(err, FAULT_USAGE, "--cache-from needs a key whose entries it may trust");
		return fail_hint(
			err,
			"give the public half of the key that writes the cache with --cache-key");
	}
	return true;
}

void cache_keys_release(struct cache_keys *keys)
{
	key_release(&keys->signer);
	for (size_t i = 0; i < keys->trusted_count; i++)
		key_release(&keys->trusted[i]);
}

bool cache_flags_open(struct app *app, const struct cache_flags *flags,
		      const struct cache_keys *keys, struct registry_cache **out, struct error *err)
{
	struct registry_cache_options options = { .store = &app->store,
						  .reporter = app->reporter,
						  .signer = &keys->signer };

	*out = NULL;
	if (!flags->from.len && !flags->to)
		return true;
	if (flags->to && !app_open_repository(app, flags->to, true, &options.to, err))
		return false;
	vec_each (text, &flags->from) {
		struct repository *repository = options.to;

		if (!streq(*text, flags->to) &&
		    !app_open_repository(app, *text, false, &repository, err))
			return false;
		vec_push(&app->arena, &options.from, repository);
	}
	for (size_t i = 0; i < keys->trusted_count; i++)
		vec_push(&app->arena, &options.trusted, &keys->trusted[i]);
	*out = registry_cache_attach(&app->arena, &options);
	return true;
}
