#include "provenance/verifier_toml.h"

#include "base/text/path.h"
#include "base/text/text.h"

static const char *path_beside(struct arena *arena, const struct toml *value)
{
	return path_join(arena, path_parent(arena, value->file), value->string);
}

bool verifier_read_key(struct arena *arena, const struct toml *value, struct verifier *out,
		       struct error *err)
{
	AUTO(key) key = { 0 };
	const char *name;
	struct str pem;

	if (!toml_read_text(arena, value, &name, err))
		return false;
	if (strstr(name, "-----BEGIN")) {
		pem = str_trim(str_from(name));
		name = arena_printf(arena, "the key on line %u", value->line);
	} else if (!text_read_file(arena, path_beside(arena, value), KEY_MAX_SIZE, &pem, err)) {
		return toml_fail_within(value, err);
	}
	if (!key_parse_public(name, pem, &key, err))
		return toml_fail_within(value, err);
	*out = verifier_of_key(&key, NULL);
	return true;
}

static bool read_pattern(struct arena *arena, const struct toml *value, void *out,
			 struct error *err)
{
	struct matcher *matcher = out;

	matcher->kind = MATCH_PATTERN;
	if (!toml_read_text(arena, value, &matcher->text, err))
		return false;
	if (!*matcher->text)
		return toml_fail(value, err, "\"%s\" cannot be empty", value->key);
	if (*matcher->text != '^' && !strstr(matcher->text, "/.*"))
		return true;
	toml_fail(value, err, "\"%s\" is a shell pattern, not a regular expression", value->key);
	return fail_hint(err, "write * for any text, and no anchors: it must match the whole");
}

/* A bare name means a branch, as in [provenance]. */
static bool read_ref(struct arena *arena, const struct toml *value, void *out, struct error *err)
{
	struct matcher *matcher = out;

	if (!read_pattern(arena, value, out, err))
		return false;
	if (!starts_with(matcher->text, "refs/"))
		matcher->text = arena_printf(arena, "refs/heads/%s", matcher->text);
	return true;
}

bool verifier_read_identity(struct arena *arena, const struct toml *table, struct toml_field own,
			    struct trusted_identity *out, struct error *err)
{
	const struct toml_field fields[] = {
		{ "issuer", TOML_TEXT(&out->issuer.text), .required = true },
		{ "subject", read_pattern, &out->subject, .required = true },
		{ "source", read_pattern, &out->repository },
		{ "ref", read_ref, &out->ref },
		own,
		{ 0 },
	};

	*out = (struct trusted_identity){ .issuer.kind = MATCH_EXACT };
	if (!toml_read(arena, table, fields, err))
		return false;
	if (!*out->issuer.text || strchr(out->issuer.text, '*'))
		return toml_fail(toml_get(table, "issuer"), err,
				 "\"issuer\" must be the OIDC provider's exact URL");
	if (out->repository.text || !consists_of(out->subject.text, "*"))
		return true;
	toml_fail(toml_get(table, "subject"), err,
		  "this trusts everyone who has an account with %s", out->issuer.text);
	return fail_hint(err, "narrow \"subject\", or name the repository in \"source\"");
}

bool verifier_read_root(struct arena *arena, const struct toml *value, void *out, struct error *err)
{
	const char *path;

	return toml_read_text(arena, value, &path, err) &&
	       (trusted_root_load(arena, path_beside(arena, value), out, err) ||
		toml_fail_within(value, err));
}
