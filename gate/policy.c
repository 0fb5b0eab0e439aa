#include "gate/policy.h"

#include "oci/image/reference.h"
#include "provenance/verifier_toml.h"
#include "sbom/licenses/license.h"

#include <inttypes.h>
#include <math.h>

static const struct provenance_rules default_provenance = { .required = true,
							    .allow_adopted_mirrors = true,
							    .allow_registry_cache = true,
							    .allow_git_leftovers = true };

const char *role_name(enum role role)
{
	static const char *const names[ROLE_COUNT] = {
		[ROLE_BUILDER] = "builder",
		[ROLE_EVALUATOR] = "evaluator",
		[ROLE_SCANNER] = "scanner",
		[ROLE_RELEASE] = "release",
	};

	return names[role];
}

static bool read_keys(struct arena *arena, const struct toml *list, void *out, struct error *err)
{
	struct verifiers *verifiers = out;
	struct verifier verifier;
	struct strings entries;

	if (!toml_read_texts(arena, list, &entries, err))
		return false;
	vec_each (item, list) {
		if (!verifier_read_key(arena, item, &verifier, err))
			return false;
		vec_push(arena, verifiers, verifier);
	}
	return true;
}

static bool read_key_table(struct arena *arena, const struct toml *table, void *out,
			   struct error *err)
{
	struct toml_field fields[ROLE_COUNT + 1] = { 0 };
	struct verifiers *verifiers = out;

	for (enum role role = 0; role < ROLE_COUNT; role++)
		fields[role] = (struct toml_field){ role_name(role), read_keys, &verifiers[role] };
	return toml_read(arena, table, fields, err);
}

/* One name or a list of them, into a flag for each role. */
static bool read_roles(struct arena *arena, const struct toml *value, void *out, struct error *err)
{
	const struct toml *names = value->type == TOML_ARRAY ? value->items : value;
	size_t count = value->type == TOML_ARRAY ? value->len : 1;
	const char *name;

	for (size_t i = 0; i < count; i++) {
		enum role role = 0;

		if (!toml_read_text(arena, &names[i], &name, err))
			return false;
		while (role < ROLE_COUNT && !streq(name, role_name(role)))
			role++;
		if (role == ROLE_COUNT)
			return toml_fail(
				&names[i], err,
				"a role is builder, evaluator, scanner or release, not \"%s\"",
				name);
		((bool *)out)[role] = true;
	}
	return count || toml_fail(value, err, "\"role\" cannot be empty");
}

static bool add_identity(struct arena *arena, const struct toml *table, struct policy *policy,
			 struct error *err)
{
	bool has_role[ROLE_COUNT] = { 0 };
	const struct toml_field roles = { "role", read_roles, has_role, .required = true };
	struct trusted_identity identity;

	if (!verifier_read_identity(arena, table, roles, &identity, err))
		return false;
	if (!policy->root) {
		toml_fail(table, err,
			  "[[identity]] needs trusted_root = \"FILE\" at the top of the policy");
		return fail_hint(err, TRUSTED_ROOT_HINT);
	}
	for (enum role role = 0; role < ROLE_COUNT; role++)
		if (has_role[role])
			vec_push(arena, &policy->verifiers[role],
				 verifier_of_identity(&identity, policy->root));
	return true;
}

static bool read_root(struct arena *arena, const struct toml *value, void *out, struct error *err)
{
	struct trusted_root **root = out;

	*root = arena_new(arena, struct trusted_root);
	return verifier_read_root(arena, value, *root, err);
}

/* Zero means "no limit" in memory, which is the opposite of what such a value would say. */
static bool refuse_zero(const struct toml *value, const uint64_t *number, struct error *err)
{
	return *number || toml_fail(value, err, "\"%s\" cannot be zero", value->key);
}

static bool read_age(struct arena *arena, const struct toml *value, void *out, struct error *err)
{
	return toml_read_duration(arena, value, out, err) && refuse_zero(value, out, err);
}

static bool read_count(struct arena *arena, const struct toml *value, void *out, struct error *err)
{
	return toml_read_uint(arena, value, out, err) && refuse_zero(value, out, err);
}

static bool read_provenance(struct arena *arena, const struct toml *table, void *out,
			    struct error *err)
{
	struct provenance_rules *rules = out;
	const struct toml_field fields[] = {
		{ "required", TOML_FLAG(&rules->required) },
		{ "source", TOML_TEXT(&rules->source) },
		{ "ref", TOML_TEXT(&rules->ref) },
		{ "image", TOML_TEXT(&rules->image) },
		{ "builder_id", TOML_TEXT(&rules->builder_id) },
		{ "clean", TOML_FLAG(&rules->clean) },
		{ "allow_chroot", TOML_FLAG(&rules->allow_chroot) },
		{ "allow_git_leftovers", TOML_FLAG(&rules->allow_git_leftovers) },
		{ "allow_adopted_mirrors", TOML_FLAG(&rules->allow_adopted_mirrors) },
		{ "allow_registry_cache", TOML_FLAG(&rules->allow_registry_cache) },
		{ 0 },
	};
	size_t demands = table->len - 1 - (toml_get(table, "allow_chroot") != NULL);

	if (!toml_read(arena, table, fields, err))
		return false;
	return rules->required || !demands ||
	       toml_fail(table, err, "with required = false, [provenance] can demand nothing else");
}

static bool read_channel(struct arena *arena, const struct toml *value, void *out,
			 struct error *err)
{
	struct reference reference;

	return toml_read_text(arena, value, out, err) &&
	       (reference_parse(arena, value->string, &reference, err) ||
		toml_fail_within(value, err));
}

static bool read_score(struct arena *arena UNUSED, const struct toml *value, void *out,
		       struct error *err)
{
	double *number = out;

	*number = value->type == TOML_INTEGER ? (double)value->integer : value->real;
	if ((value->type == TOML_INTEGER || value->type == TOML_FLOAT) && isfinite(*number) &&
	    *number >= 0)
		return true;
	return toml_fail(value, err, "\"%s\" must be a number such as 0.4, for 40%%", value->key);
}

static bool read_requirement(struct arena *arena, const struct toml *table, struct requirement *out,
			     struct error *err)
{
	const struct toml_field fields[] = {
		{ "min_score", read_score, &out->min_score },
		{ "min_tests", read_count, &out->min_tests },
		{ "max_regression", read_score, &out->max_regression },
		{ 0 },
	};

	*out = (struct requirement){ .harness = table->key,
				     .limits_score = toml_get(table, "min_score"),
				     .limits_regression = toml_get(table, "max_regression") };
	if (!toml_read(arena, table, fields, err))
		return false;
	/* Five for 5% would allow any fall at all. */
	return out->max_regression < 1 ||
	       toml_fail(toml_get(table, "max_regression"), err,
			 "\"max_regression\" must be below 1, as 0.05 for five points");
}

static bool read_requirements(struct arena *arena, const struct toml *value, void *out,
			      struct error *err)
{
	struct evaluation_rules *rules = out;
	struct requirement requirement;
	const struct toml *table;

	if (!toml_read_table(arena, value, &table, err))
		return false;
	vec_each (member, table) {
		if (member->type != TOML_TABLE)
			return toml_fail(member, err,
					 "\"%s\" belongs in a table such as "
					 "[evaluation.require.\"NAME@VERSION\"]",
					 member->key);
		if (!read_requirement(arena, member, &requirement, err))
			return false;
		vec_push(arena, &rules->requirements, requirement);
	}
	return true;
}

static bool read_evaluation(struct arena *arena, const struct toml *table, void *out,
			    struct error *err)
{
	struct evaluation_rules *rules = out;
	const struct toml_field fields[] = {
		{ "harness", TOML_TEXTS(&rules->harnesses) },
		{ "max_age", read_age, &rules->max_age },
		{ "contract_limits", TOML_FLAG(&rules->contract_limits) },
		{ "approvals", read_count, &rules->approvals },
		{ "max_attempts", read_count, &rules->max_attempts },
		{ "require", read_requirements, rules },
		{ "baseline", read_channel, &rules->baseline },
		{ 0 },
	};

	rules->required = true;
	return toml_read(arena, table, fields, err);
}

static bool read_severity(struct arena *arena, const struct toml *value, void *out,
			  struct error *err)
{
	const char *name;

	return toml_read_text(arena, value, &name, err) &&
	       (severity_parse(name, out, err) || toml_fail_within(value, err));
}

static bool read_vulnerabilities(struct arena *arena, const struct toml *table, void *out,
				 struct error *err)
{
	struct vulnerability_rules *rules = out;
	const struct toml_field fields[] = {
		{ "fail_on", read_severity, &rules->fail_on, .required = true },
		{ "max_age", read_age, &rules->max_age },
		{ "ignore_unfixed", TOML_FLAG(&rules->ignore_unfixed) },
		{ "complete", TOML_FLAG(&rules->complete) },
		{ 0 },
	};

	rules->required = true;
	return toml_read(arena, table, fields, err);
}

/* In these lists, an entry that could never match would let through what it was meant to stop. */
static bool read_names(struct arena *arena, const struct toml *list, void *out, struct error *err)
{
	if (!toml_read_texts(arena, list, out, err))
		return false;
	vec_each (item, list)
		if (!*item->string || strpbrk(item->string, "=<>, ") ||
		    strchr(item->string + 1, '@') || starts_with(item->string, "pkg:"))
			return toml_fail(item, err,
					 "\"%s\" must be one package's name, without a version",
					 item->string);
	return true;
}

static bool read_licenses(struct arena *arena, const struct toml *list, void *out,
			  struct error *err)
{
	if (!toml_read_texts(arena, list, out, err))
		return false;
	vec_each (item, list) {
		const char *name = item->string;

		if (strpbrk(name, "*?[") || starts_with(name, LICENSE_REF) ||
		    license_id(str_from(name)) ||
		    license_id(str_from(arena_printf(arena, "%s-only", name))))
			continue;
		toml_fail(item, err, "\"%s\" is not an SPDX licence identifier", name);
		return fail_hint(err,
				 "write one such as \"GPL-3.0\", or a pattern such as \"*GPL*\"");
	}
	return true;
}

static bool read_packages(struct arena *arena, const struct toml *table, void *out,
			  struct error *err)
{
	struct package_rules *rules = out;
	const struct toml_field fields[] = {
		{ "deny", read_names, &rules->deny },
		{ "deny_licenses", read_licenses, &rules->deny_licenses },
		{ "allow_licenses", read_licenses, &rules->allow_licenses },
		{ "except", read_names, &rules->except },
		{ 0 },
	};
	const struct toml *allowed = toml_get(table, "allow_licenses");

	if (!toml_read(arena, table, fields, err))
		return false;
	if (allowed && !rules->allow_licenses.len) {
		toml_fail(allowed, err, "\"allow_licenses\" cannot be empty");
		return fail_hint(err, "list the licences to allow, or remove the key to allow all");
	}
	if (rules->except.len && !allowed && !toml_get(table, "deny_licenses"))
		return toml_fail(
			toml_get(table, "except"), err,
			"\"except\" applies only to \"allow_licenses\" and \"deny_licenses\"");
	return true;
}

static bool read_release(struct arena *arena, const struct toml *table, void *out,
			 struct error *err)
{
	const struct toml_field fields[] = {
		{ "channel", read_channel, out, .required = true },
		{ 0 },
	};

	return toml_read(arena, table, fields, err);
}

/* A demand that no key could meet is a mistake in the policy, not a fault of the image. */
static bool check_roles(const char *path, const struct policy *policy, struct error *err)
{
	const char *const needed_by[ROLE_COUNT] = {
		[ROLE_BUILDER] = "every policy",
		[ROLE_EVALUATOR] = policy->evaluation.required ? "[evaluation]" : NULL,
		[ROLE_SCANNER] = policy->vulnerabilities.required ? "[vulnerabilities]" : NULL,
		[ROLE_RELEASE] = policy->channel	       ? "[release]"
				 : policy->evaluation.baseline ? "\"baseline\""
							       : NULL,
	};

	for (enum role role = 0; role < ROLE_COUNT; role++) {
		if (!needed_by[role] || policy->verifiers[role].len)
			continue;
		fail(err, FAULT_INPUT, "%s names no %s key, which %s needs", path, role_name(role),
		     needed_by[role]);
		return fail_hint(err,
				 "under [keys], add %s = [\"NAME.pub\"]; or add an [[identity]]",
				 role_name(role));
	}
	return true;
}

/* An identity may stand for any number of signers, and a key for one. */
static bool check_approvals(const char *path, const struct policy *policy, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct strings keys = { 0 };

	vec_each (verifier, &policy->verifiers[ROLE_EVALUATOR]) {
		if (!verifier_is_key(verifier))
			return true;
		strings_pushf(&scratch, &keys, "%s", digest_hex(&verifier->id).text);
	}
	strings_sort_unique(&keys);
	if (keys.len >= policy->evaluation.approvals)
		return true;
	fail(err, FAULT_INPUT,
	     "%s demands %" PRIu64 " approvals, but names only %zu different evaluator keys", path,
	     policy->evaluation.approvals, keys.len);
	return fail_hint(err, "add each evaluator's own key under [keys], or lower \"approvals\"");
}

bool policy_load(struct arena *arena, const char *path, struct policy *out, struct error *err)
{
	const struct toml *identities = NULL;
	const struct toml_field fields[] = {
		{ "keys", read_key_table, out->verifiers },
		{ "trusted_root", read_root, &out->root },
		{ "identity", TOML_TABLES(&identities) },
		{ "provenance", read_provenance, &out->provenance },
		{ "evaluation", read_evaluation, &out->evaluation },
		{ "vulnerabilities", read_vulnerabilities, &out->vulnerabilities },
		{ "packages", read_packages, &out->packages },
		{ "release", read_release, &out->channel },
		{ 0 },
	};
	struct toml document;

	*out = (struct policy){ .provenance = default_provenance };
	if (!toml_load(arena, path, &document, err) || !toml_read(arena, &document, fields, err))
		return false;
	for (size_t i = 0; identities && i < identities->len; i++)
		if (!add_identity(arena, &identities->items[i], out, err))
			return false;
	return check_roles(path, out, err) && check_approvals(path, out, err);
}

void policy_of_key(struct arena *arena, const struct key *key, struct policy *out)
{
	*out = (struct policy){ .provenance = default_provenance };
	for (enum role role = 0; role < ROLE_COUNT; role++)
		vec_push(arena, &out->verifiers[role], verifier_of_key(key, NULL));
}

bool policy_of_identity(struct arena *arena, const struct trusted_identity *identity,
			const char *root_path, struct policy *out, struct error *err)
{
	*out = (struct policy){ .root = arena_new(arena, struct trusted_root),
				.provenance = default_provenance };
	for (enum role role = 0; role < ROLE_COUNT; role++)
		vec_push(arena, &out->verifiers[role], verifier_of_identity(identity, out->root));
	return trusted_root_load(arena, root_path, out->root, err);
}

static void warn_of_roles(struct arena *arena, const struct policy *policy,
			  const struct verifier *verifier, struct strings *warnings)
{
	const struct verifier *first = NULL;
	struct strings roles = { 0 };

	for (enum role role = 0; role < ROLE_COUNT; role++) {
		vec_each (other, &policy->verifiers[role]) {
			if (!digest_eq(&verifier->id, &other->id))
				continue;
			first = first ?: other;
			if (!strings_contain(&roles, role_name(role)))
				strings_push(arena, &roles, role_name(role));
		}
	}
	if (verifier == first && roles.len > 1)
		strings_pushf(
			arena, warnings,
			"%s holds several roles (%s), so whoever has it speaks for all of them",
			verifier->name, strings_join(arena, &roles, ", "));
}

void policy_warn_of_shared_keys(struct arena *arena, const struct policy *policy,
				struct strings *warnings)
{
	for (enum role role = 0; role < ROLE_COUNT; role++)
		vec_each (verifier, &policy->verifiers[role])
			warn_of_roles(arena, policy, verifier, warnings);
}

void policy_release(struct policy *policy)
{
	for (enum role role = 0; role < ROLE_COUNT; role++)
		vec_each (verifier, &policy->verifiers[role])
			verifier_release(verifier);
	if (policy->root)
		trusted_root_release(policy->root);
}
