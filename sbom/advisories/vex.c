#include "sbom/advisories/vex.h"

#include "base/text/pairs.h"
#include "base/text/path.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "sbom/advisories/aliases.h"
#include "sbom/packages/table.h"
#include "sbom/purl.h"

#define VEX_MAX_SIZE (64 * MIB)

/* Early versions of the format have a bare string where later ones have an object. */
static const char *identifier(struct arena *arena, const cJSON *thing)
{
	const char *purl = json_text(json_get(thing, "identifiers"), "purl");

	return arena_strdup(arena, cJSON_GetStringValue(thing) ?: purl ?: json_text(thing, "@id") ?: "");
}

static struct strings read_subcomponents(struct arena *arena, const cJSON *json)
{
	struct strings parts = { 0 };

	json_each (part, json_get(json, "subcomponents"))
		strings_push(arena, &parts, identifier(arena, part));
	return parts;
}

static void read_products(struct arena *arena, const cJSON *json, struct vex_statement *statement)
{
	const struct strings shared = read_subcomponents(arena, json);

	json_each (item, json_get(json, "products"))
		vec_push(arena, &statement->products,
			 { identifier(arena, item), json_get(item, "subcomponents")
							    ? read_subcomponents(arena, item)
							    : shared });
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
	return !text || time_parse(text, out) ||
	       fail(err, FAULT_INPUT, "the timestamp \"%s\" is not an RFC 3339 time",
		    json_text(json, "timestamp"));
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
	read_products(arena, json, out);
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
	const struct inventory *inventory;
	const struct digest *index;
};

static bool ends_with_digest(const char *text, const struct digest *digest)
{
	return digest && digest_is_set(digest) && ends_with(text, digest_name(digest).text);
}

static bool names_image(const struct scope *scope, const char *id)
{
	const struct inventory *image = scope->inventory;
	AUTO(arena) scratch = { 0 };
	AUTO(error) ignored = { 0 };
	struct purl purl;

	if (purl_parse(&scratch, id, &purl, &ignored)) {
		const char *tag = pairs_get(&purl.qualifiers, "tag");

		if (!streq(purl.type, "oci"))
			return false;
		if (!purl.version)
			return streq(purl.name, path_name(image->name ?: "")) &&
			       (!tag || streq(tag, image->version));
		id = purl.version;
	}
	return ends_with_digest(id, &image->digest) || ends_with_digest(id, scope->index);
}

/* A purl without a version or qualifier covers them all. Debian's may be the source package's. */
static bool names_package(const struct scope *scope, const char *id, const struct finding *finding)
{
	AUTO(arena) scratch = { 0 };
	AUTO(error) ignored = { 0 };
	struct purl purl, own;

	if (!purl_parse(&scratch, id, &purl, &ignored) ||
	    !purl_parse(&scratch, finding->purl, &own, &ignored))
		return false;
	const struct component *component = inventory_find(scope->inventory, finding->purl);
	const char *name = purl_package_name(&scratch, &purl),
		   *arch = pairs_get(&purl.qualifiers, "arch");

	if (arch && !streq(arch, "source") &&
	    !streq(arch, pairs_get(&own.qualifiers, "arch") ?: arch))
		return false;
	if (streq(package_key(&scratch, purl.type, name),
		  package_key(&scratch, own.type, finding->package)) &&
	    (!purl.version || streq(purl.version, finding->version) ||
	     streq(purl.version, own.version)))
		return true;
	return streq(purl.type, own.type) && streq(name, component->source_name) &&
	       (!purl.version || streq(purl.version, component->source_version));
}

static bool covers(const struct scope *scope, const struct vex_statement *statement,
		   const struct finding *finding)
{
	vec_each (product, &statement->products) {
		if (names_package(scope, product->id, finding))
			return true;
		if (!names_image(scope, product->id))
			continue;
		if (!product->subcomponents.len)
			return true;
		vec_each (part, &product->subcomponents)
			if (names_package(scope, *part, finding))
				return true;
	}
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

void vex_apply(struct arena *arena, const struct vex *vex, const struct inventory *inventory,
	       const struct digest *index, struct scan_result *result)
{
	const struct scope scope = { vex, inventory, index };
	struct findings standing = { 0 };

	vec_each (finding, &result->findings) {
		finding->suppressed = find_reason(&scope, finding);
		vec_push(arena, finding->suppressed ? &result->suppressed : &standing, *finding);
	}
	result->findings = standing;
}
