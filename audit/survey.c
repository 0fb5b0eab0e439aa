#include "audit/survey.h"

#include "base/text/path.h"
#include "builder/inputs/apt/describe.h"
#include "oci/tree/content.h"
#include "sbom/metadata/npm.h"
#include "sbom/metadata/python.h"
#include "sbom/purl.h"

const char *plain_purl(struct arena *arena, const struct component *component)
{
	struct purl purl = { component->ecosystem, .name = component->name,
			     .version = component->version };

	if (streq(purl.type, "deb"))
		purl.namespace = "debian";
	if (streq(purl.type, "npm") && strchr(purl.name, '/')) {
		purl.namespace = path_parent(arena, purl.name);
		purl.name = path_name(purl.name);
	}
	purl_normalize(arena, &purl);
	return purl_format(arena, &purl);
}

static bool is_python_record(const char *path)
{
	/* What lies there came in a Debian package, which is listed already. */
	return ends_with(path, ".dist-info/METADATA") &&
	       !path_is_within(path, "/usr/lib/python3/dist-packages");
}

static bool is_npm_record(const char *path)
{
	return ends_with(path, "/package.json") && !path_is_within(path, "/usr/share/nodejs") &&
	       (path_matches("/**/node_modules/*/package.json", path) ||
		path_matches("/**/node_modules/@*/*/package.json", path));
}

static struct component read_python(struct arena *arena, struct str text)
{
	return (struct component){ "pypi", metadata_value(arena, text, "Name"),
				   metadata_value(arena, text, "Version") };
}

/* Packages ship broken package.json files as test data, so one of those is no error. */
static struct component read_npm(struct arena *arena, struct str text)
{
	AUTO(error) ignored = { 0 };
	AUTO_JSON json = NULL;

	if (!npm_manifest_parse(text, &json, &ignored))
		return (struct component){ 0 };
	return (struct component){ "npm", arena_strdup(arena, json_text(json, "name")),
				   arena_strdup(arena, json_text(json, "version")) };
}

static bool survey_debian(struct arena *arena, struct tree *tree, const struct store *store,
			  struct inventory *inventory, struct error *err)
{
	struct image_state state = { arena, &(struct build_context){ store },
				     .lock = &(struct lock){ 0 }, .tree = tree,
				     .inventory = *inventory };

	if (!apt_describe(&state, NULL, err))
		return false;
	*inventory = state.inventory;
	return true;
}

bool survey_tree(struct arena *arena, struct tree *tree, const struct store *store,
		 struct inventory *inventory, struct error *err)
{
	struct entries entries = tree_list(arena, tree);

	if (!survey_debian(arena, tree, store, inventory, err))
		return false;
	vec_each (item, &entries) {
		const struct tree_entry *file = *item;
		bool is_python = is_python_record(file->path);
		AUTO(arena) scratch = { 0 };
		struct str text;

		if (!S_ISREG(file->mode) || !(is_python || is_npm_record(file->path)))
			continue;
		if (!content_read(&scratch, store, file, &text, err))
			return fail_within(err, "%s", file->path);
		struct component component =
			is_python ? read_python(arena, text) : read_npm(arena, text);

		if (component.name && *component.name && component.version) {
			component.purl = plain_purl(arena, &component);
			vec_push(arena, &inventory->components, component);
		}
	}
	inventory->tool = "imgbuild";
	inventory_settle(arena, inventory);
	inventory_measure(inventory, &entries);
	return true;
}
