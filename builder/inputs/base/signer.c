#include "builder/inputs/base/signer.h"

#include "provenance/evidence.h"
#include "provenance/verifier_toml.h"

#define MOST_REASONS 5

struct signers {
	struct verifiers verifiers;
	VEC(struct trusted_root *) roots;
};

static void signers_release(struct signers *signers)
{
	vec_each (verifier, &signers->verifiers)
		verifier_release(verifier);
	vec_each (root, &signers->roots)
		trusted_root_release(*root);
}

/* One signer, or a list of which any will do. */
static struct toml as_list(const struct toml *signer)
{
	return signer->type == TOML_ARRAY
		       ? *signer
		       : (struct toml){ .items = (struct toml *)signer, .len = 1 };
}

static bool read_identity(struct arena *arena, const struct toml *table,
			  struct trusted_identity *out, struct error *err)
{
	const char *path;
	const struct toml_field root = { "trusted_root", TOML_TEXT(&path), .required = true };

	if (table->type != TOML_TABLE)
		return toml_fail(table, err,
				 "a signer is a public key's file, or a table with issuer, subject "
				 "and trusted_root");
	return verifier_read_identity(arena, table, root, out, err);
}

bool base_signer_describe(struct arena *arena, const struct toml *signer, struct strings *lines,
			  struct error *err)
{
	const struct toml list = as_list(signer);
	struct trusted_identity identity;

	vec_each (item, &list) {
		if (item->type != TOML_STRING && !read_identity(arena, item, &identity, err))
			return false;
		const struct digest id = item->type == TOML_STRING
						 ? digest_of(str_from(item->string))
						 : identity_digest(&identity);

		strings_pushf(arena, lines, "signer %s", digest_hex(&id).text);
	}
	return list.len || toml_fail(signer, err, "\"signer\" cannot be empty");
}

static bool add_signer(struct arena *arena, const struct toml *item, struct signers *out,
		       struct error *err)
{
	struct trusted_root *root = arena_new(arena, struct trusted_root);
	struct verifier verifier;
	struct trusted_identity identity;

	vec_push(arena, &out->roots, root);
	if (item->type == TOML_STRING) {
		if (!verifier_read_key(arena, item, &verifier, err))
			return false;
	} else {
		if (!read_identity(arena, item, &identity, err) ||
		    !verifier_read_root(arena, toml_get(item, "trusted_root"), root, err))
			return false;
		verifier = verifier_of_identity(&identity, root);
	}
	vec_push(arena, &out->verifiers, verifier);
	return true;
}

struct search {
	struct arena *arena;
	const struct verifiers *verifiers;
	const char *signed_by;	/* once that is found */
	struct strings reasons; /* why each other record does not count */
};

/* A scan or a failed evaluation under the same key says nothing for the image. */
static bool vouches_for_image(const struct record *record)
{
	return record->is_signed &&
	       strings_contain(&STRINGS(PREDICATE_SIGNATURE, PREDICATE_PROVENANCE,
					PREDICATE_OLD_PROVENANCE),
			       record->predicate_type);
}

static bool search_records(struct search *search, struct repository *source,
			   const struct digest *subject, struct error *err)
{
	struct records records;
	struct signer signer;

	if (search->signed_by)
		return true;
	if (!evidence_list(search->arena, source, subject, &records, err))
		return false;
	vec_each (record, &records) {
		AUTO(error) problem = { 0 };

		if (!vouches_for_image(record) || !record_is_about(record, subject))
			continue;
		if (verifiers_check(search->arena, search->verifiers, &record->envelope, &signer,
				    &problem)) {
			search->signed_by = signer.name;
			break;
		}
		strings_pushf(search->arena, &search->reasons, "%s", problem.message);
	}
	return true;
}

static bool reject(struct search *search, const struct signed_base *base, struct error *err)
{
	struct strings *reasons = &search->reasons;

	strings_sort_unique(reasons);
	reasons->len = reasons->len < MOST_REASONS ? reasons->len : MOST_REASONS;
	fail(err, FAULT_REJECTED, "%s (%.19s) is not signed by the required signer", base->image,
	     digest_name(&base->root).text);
	if (!reasons->len)
		return fail_hint(err,
				 "the mirror \"%s\" has no signature of it; `cosign copy` and "
				 "`imgbuild push` copy those too",
				 base->from->mirror);
	error_set_detail(err, "%s", strings_join(search->arena, reasons, "\n"));
	return false;
}

bool base_signer_require(const struct toml *signer, const struct signed_base *base,
			 struct reporter *reporter, struct error *err)
{
	AUTO(arena) arena = { 0 };
	AUTO(signers) signers = { 0 };
	AUTO(error) outage = { 0 };
	struct search search = { .arena = &arena, .verifiers = &signers.verifiers };
	const struct toml list = as_list(signer);
	struct mirror_sources sources = { 0 };

	if (!base_signer_describe(&arena, signer, &(struct strings){ 0 }, err))
		return false;
	vec_each (item, &list)
		if (!add_signer(&arena, item, &signers, err))
			return false;
	if (!registry_mirror_open(&arena, base->from, &sources, err))
		return false;
	/* As for the image itself, the next of the mirror's URLs stands in for one that fails. */
	vec_each (source, &sources) {
		AUTO(error) failure = { 0 };

		if (!search_records(&search, *source, &base->root, &failure) ||
		    (!digest_eq(&base->root, &base->manifest) &&
		     !search_records(&search, *source, &base->manifest, &failure)))
			error_move(&outage, &failure);
	}
	if (search.signed_by) {
		report(reporter, REPORT_NOTE, "%s is signed by %s", base->image, search.signed_by);
		return true;
	}
	if (!outage.fault)
		return reject(&search, base, err);
	error_move(err, &outage);
	return fail_within(err, "the signatures of %s", base->image);
}
