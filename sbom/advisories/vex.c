#include "sbom/advisories/vex.h"

#include "base/text/pairs.h"
#include "base/text/path.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "sbom/advisories/aliases.h"
#include "sbom/advisories/ecosystems.h"
#include "sbom/advisories/osv.h"
#include "sbom/packages/table.h"
#include "sbom/purl.h"

#define VEX_MAX_SIZE (64 * MIB)

/* Early versions of the format have a bare string where later ones have an object. */
static const char *identifier(struct arena *arena, const cJSON *thing)
{
	const char *purl = json_text(json_get(thing, "identifiers"), "purl");
	const char *id = purl ?: json_text(thing, "@id");

	return arena_strdup(arena, cJSON_GetStringValue(thing) ?: id ?: "");
}

/* A list that could not be read would stand for every package. */
static bool read_subcomponents(struct arena *arena, const cJSON *json, struct strings *out,
			       struct error *err)
{
	const cJSON *list;

	if (!osv_list(json, "subcomponents", &list, err))
		return false;
	if (json_first(list))
		*out = (struct strings){ 0 };
	json_each (part, list)
		strings_push(arena, out, identifier(arena, part));
	return true;
}

static bool read_products(struct arena *arena, const cJSON *json, struct vex_statement *statement,
			  struct error *err)
{
	struct strings shared = { 0 };

	if (!read_subcomponents(arena, json, &shared, err))
		return false;
	json_each (item, json_get(json, "products")) {
		struct vex_product product = {
			.id = identifier(arena, item),
			.sha256 =
				arena_strdup(arena, json_text(json_get(item, "hashes"), "sha-256")),
			.subcomponents = shared,
		};

		if (!read_subcomponents(arena, item, &product.subcomponents, err))
			return false;
		vec_push(arena, &statement->products, product);
	}
	return true;
}

static const char *stated(const cJSON *json, const char *key)
{
	return str_trim(str_from(json_text(json, key))).len ? json_text(json, key) : NULL;
}

static bool read_reason(struct arena *arena, const cJSON *json, const char **out, struct error *err)
{
	const char *const keys[] = { "justification", "impact_statement", "status_notes" };
	struct strings parts = { 0 };
	const char *status;

	if (!json_need_text(json, "status", &status, err))
		return false;
	if (streq(status, "affected") || streq(status, "under_investigation"))
		return true;
	if (!streq(status, "not_affected") && !streq(status, "fixed"))
		return fail(err, FAULT_INPUT,
			    "the status \"%s\" is none of not_affected, affected, fixed and "
			    "under_investigation",
			    status);
	if (streq(status, "not_affected") && !stated(json, "justification") &&
	    !stated(json, "impact_statement"))
		return fail(
			err, FAULT_INPUT,
			"\"not_affected\" needs a \"justification\" or an \"impact_statement\"");
	strings_push(arena, &parts, status);
	for (size_t i = 0; i < ARRAY_LEN(keys); i++)
		if (stated(json, keys[i]))
			strings_push(arena, &parts, stated(json, keys[i]));
	*out = strings_join(arena, &parts, ": ");
	return true;
}

static bool read_time(const cJSON *json, int64_t *out, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	char *text = arena_strdup(&scratch, json_text(json, "timestamp"));

	if (text && strchr(text, ' ')) /* RFC 3339, section 5.6, allows a space */
		*strchr(text, ' ') = 'T';
	return !json_get(json, "timestamp") || (text && time_parse(text, out)) ||
	       fail(err, FAULT_INPUT, "the timestamp \"%s\" is not an RFC 3339 time",
		    json_text(json, "timestamp") ?: "");
}

static bool read_statement(struct arena *arena, const cJSON *json, struct vex_statement *out,
			   struct error *err)
{
	const cJSON *vulnerability = json_get(json, "vulnerability");
	const char *name = json_text(json, "vulnerability") ?: json_text(vulnerability, "name");

	if (!name)
		return fail(err, FAULT_INPUT, "it names no vulnerability");
	strings_push(arena, &out->names, arena_strdup(arena, name));
	json_copy_strings(arena, json_get(vulnerability, "aliases"), &out->names);
	if (!read_products(arena, json, out, err))
		return false;
	if (!out->products.len) {
		fail(err, FAULT_INPUT, "it names no product");
		return fail_hint(err, "list the package's or the image's purl under \"products\"");
	}
	return read_time(json, &out->time, err) && read_reason(arena, json, &out->reason, err);
}

static bool read_document(struct arena *arena, struct str text, struct vex *vex, struct error *err)
{
	AUTO_JSON document = NULL;
	const cJSON *statements;
	int64_t issued = 0;
	size_t number = 1;

	if (!json_parse(text, &document, err) || !read_time(document, &issued, err))
		return false;
	if (!json_need_array(document, "statements", &statements, err))
		return fail_within(err, "not an OpenVEX document");
	json_each (json, statements) {
		struct vex_statement statement = { .time = issued };

		if (!read_statement(arena, json, &statement, err))
			return fail_within(err, "statement %zu", number);
		vec_push(arena, vex, statement);
		number++;
	}
	return true;
}

bool vex_load(struct arena *arena, const char *path, struct vex *vex, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct str text;

	return text_read_file(&scratch, path, VEX_MAX_SIZE, &text, err) &&
	       (read_document(arena, text, vex, err) || fail_within(err, "%s", path));
}

struct scope {
	const struct vex *vex;
	const struct vex_subject *subject;
};

static bool ends_with_digest(const char *text, const struct digest *digest)
{
	return digest && digest_is_set(digest) && ends_with(text, digest_name(digest).text);
}

static bool is_digest_of_image(const struct vex_subject *subject, const char *text)
{
	return ends_with_digest(text, &subject->inventory->digest) ||
	       ends_with_digest(text, subject->index);
}

static bool image_has(const struct vex_subject *subject, const struct purl *purl, struct str key,
		      const char *value)
{
	const struct inventory *image = subject->inventory;

	if (str_is(key, "arch"))
		return streq(value, image->architecture);
	/* A digest says which image it is; a tag or repository then only says where one copy lies.
	 */
	if (str_is(key, "tag"))
		return purl->version || streq(value, image->version);
	if (str_is(key, "repository_url"))
		return purl->version || streq(value, subject->repository) ||
		       streq(value, image->name);
	return purl->version;
}

static bool names_image(const struct vex_subject *subject, const char *id)
{
	AUTO(arena) scratch = { 0 };
	const struct purl purl = purl_parts(&scratch, id);
	struct str key, value;

	if (!purl.type)
		return is_digest_of_image(subject, id);
	if (!streq(purl.type, "oci"))
		return false;
	vec_each (qualifier, &purl.qualifiers)
		if (str_cut(str_from(*qualifier), '=', &key, &value) &&
		    !image_has(subject, &purl, key, value.ptr))
			return false;
	return purl.version ? is_digest_of_image(subject, purl.version)
			    : streq(purl.name, path_name(subject->inventory->name ?: ""));
}

/* A qualifier that the package is not known to have makes the statement one about another. */
static bool package_has(const struct inventory *inventory, const struct component *component,
			const struct purl *own, const char *key, const char *value)
{
	const char *stated = pairs_get(&own->qualifiers, key);

	if (streq(value, stated))
		return true;
	if (streq(key, "distro"))
		return subject_has_distro(inventory, component, value);
	if (streq(key, "arch"))
		return streq(value, "source") || (!stated && streq(value, inventory->architecture));
	if (streq(key, "epoch")) {
		struct str epoch, rest;

		return str_cut(str_from(component->version), ':', &epoch, &rest)
			       ? str_is(epoch, value)
			       : streq(value, "0");
	}
	return false;
}

static bool names_version(const struct purl *purl, const char *version)
{
	const char *colon = strchr(version ?: "", ':');

	return !purl->version || streq(purl->version, version) ||
	       (colon && pairs_get(&purl->qualifiers, "epoch") && streq(purl->version, colon + 1));
}

/* What a purl leaves out can be anything. A distribution's may be the source package's. */
static bool names_package(const struct inventory *inventory, const char *id,
			  const struct component *component)
{
	AUTO(arena) scratch = { 0 };
	const struct purl purl = purl_parts(&scratch, id),
			  own = purl_parts(&scratch, component->purl);
	struct str key, value;

	if (!purl.type || !streq(purl.type, own.type))
		return false;
	if (purl.subpath && !streq(purl.subpath, own.subpath))
		return false;
	if (osv_needs_distribution(own.type) && purl.namespace &&
	    !streq(purl.namespace, own.namespace))
		return false;
	vec_each (qualifier, &purl.qualifiers)
		if (str_cut(str_from(*qualifier), '=', &key, &value) &&
		    !package_has(inventory, component, &own, str_dup(&scratch, key), value.ptr))
			return false;
	const char *name = purl_package_name(&scratch, &purl);
	bool has_name = streq(package_key(&scratch, own.type, name),
			      package_key(&scratch, own.type, component->name));

	if (has_name &&
	    (names_version(&purl, component->version) || streq(purl.version, own.version)))
		return true;
	return streq(name, component->source_name) &&
	       names_version(&purl, component->source_version);
}

static bool product_covers(const struct vex_subject *subject, const struct vex_product *product,
			   const struct component *component)
{
	AUTO(arena) scratch = { 0 };
	const char *hash = product->sha256
				   ? arena_printf(&scratch, "sha256:%s",
						  lowercase(&scratch, str_from(product->sha256)))
				   : NULL;
	bool is_image =
		names_image(subject, product->id) && (!hash || is_digest_of_image(subject, hash));
	bool is_package = names_package(subject->inventory, product->id, component) &&
			  (!hash || ends_with_digest(hash, &component->artifact.digest));

	if (!is_image && !is_package)
		return false;
	vec_each (part, &product->subcomponents)
		if (names_package(subject->inventory, *part, component))
			return true;
	return !product->subcomponents.len;
}

static bool covers(const struct scope *scope, const struct vex_statement *statement,
		   const struct finding *finding)
{
	const struct component *component =
		inventory_find(scope->subject->inventory, finding->purl);

	vec_each (product, &statement->products)
		if (product_covers(scope->subject, product, component))
			return true;
	return false;
}

/* What the latest statement about @subject, a finding or one of its names, gives as its reason. */
static const char *latest_reason(const struct scope *scope, const struct finding *subject)
{
	const struct vex_statement *latest = NULL;

	vec_each (statement, scope->vex) {
		bool named = false;

		vec_each (name, &statement->names)
			named |= finding_has_name(subject, *name);
		if (named && (!latest || statement->time >= latest->time) &&
		    covers(scope, statement, subject))
			latest = statement;
	}
	return latest ? latest->reason : NULL;
}

static const char *reason_for_name(const struct scope *scope, struct finding finding,
				   const char *name)
{
	finding.id = name;
	finding.aliases.len = 0;
	return latest_reason(scope, &finding);
}

/* An advisory for several CVEs goes only if it is named itself, or if all of them are. */
static const char *find_reason(const struct scope *scope, const struct finding *finding)
{
	AUTO(arena) scratch = { 0 };
	struct strings cves = finding_cves(&scratch, finding);

	if (cves.len <= 1)
		return latest_reason(scope, finding);
	const char *own = reason_for_name(scope, *finding, finding->id), *each = NULL;

	vec_each (cve, &cves) {
		each = reason_for_name(scope, *finding, *cve);
		if (!each)
			break;
	}
	return own ?: each;
}

static void suppress(struct arena *arena, const struct scope *scope, struct findings *findings,
		     struct findings *suppressed)
{
	struct findings standing = { 0 };

	vec_each (finding, findings) {
		finding->suppressed = find_reason(scope, finding);
		vec_push(arena, finding->suppressed ? suppressed : &standing, *finding);
	}
	*findings = standing;
}

void vex_apply(struct arena *arena, const struct vex *vex, const struct vex_subject *subject,
	       struct scan_result *result)
{
	const struct scope scope = { .vex = vex, .subject = subject };

	suppress(arena, &scope, &result->findings, &result->suppressed);
	suppress(arena, &scope, &result->undecided, &result->suppressed);
	scan_find_gaps(arena, result, subject->inventory);
}
