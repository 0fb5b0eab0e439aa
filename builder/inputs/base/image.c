/*
 * [base]: an image to start from.
 *
 * Each blob has a pin: the root that the tag named, this platform's manifest, its config and its
 * layers. The root's digest decides all the rest, which are there so that a vendor folder, the
 * provenance and --offline need know nothing of images.
 */
#include "base/text/path.h"
#include "builder/inputs/input.h"
#include "builder/installed.h"
#include "builder/prefetch.h"
#include "mirrors/registry/registry.h"
#include "oci/image/image.h"
#include "oci/tree/content.h"
#include "sbom/metadata/dpkg_database.h"
#include "sbom/purl.h"

#define ECOSYSTEM "base"
#define SHORT_DIGEST_LEN 12

struct base {
	const char *mirror;
	const char *image; /* as the recipe writes it */
	struct reference reference;
};

static bool parse(struct arena *arena, const struct recipe *recipe UNUSED, const struct toml *node,
		  const void **config, struct error *err)
{
	struct base *base = arena_new(arena, struct base);
	const struct toml_field fields[] = {
		{ "mirror", TOML_TEXT(&base->mirror), .required = true },
		{ "image", TOML_TEXT(&base->image), .required = true },
		{ 0 },
	};

	*config = base;
	if (!toml_read(arena, node, fields, err))
		return false;
	if (reference_names_host(base->image) || strstr(base->image, "://")) {
		toml_fail(toml_get(node, "image"), err, "a recipe names a mirror, never a host");
		return fail_hint(err,
				 "write PATH:TAG here, and approve the registry with `imgbuild "
				 "mirrors add %s URL`",
				 base->mirror);
	}
	if (!reference_parse_path(arena, base->image, &base->reference, err))
		return toml_fail_within(toml_get(node, "image"), err);
	if (!base->reference.tag && !digest_is_set(&base->reference.digest))
		base->reference.tag = DEFAULT_TAG;
	return true;
}

static bool request(struct arena *arena, const void *config, const struct lock *lock UNUSED,
		    struct strings *lines, struct error *err UNUSED)
{
	const struct base *base = config;

	strings_pushf(arena, lines, "mirror %s", base->mirror);
	strings_pushf(arena, lines, "image %s", base->image);
	return true;
}

/* The base's repository, read through the store. Only reading by digest is asked of it. */
struct source {
	struct repository repository;
	struct mirrored_repository from;
};

static bool read_through_store(struct repository *self, const struct descriptor *what,
			       struct sink sink, struct error *err)
{
	const struct mirrored_repository *from = &((struct source *)self)->from;

	return registry_mirror_fetch(from, what, err) &&
	       store_stream(from->fetcher->store, &what->blob, sink, err);
}

static struct source open_source(const struct base *base, const struct build_context *ctx)
{
	static const struct repository_ops ops = { .read = read_through_store };

	return (struct source){ { &ops, base->image },
				{ ctx->fetcher, base->mirror, base->reference.path } };
}

static struct descriptor descriptor_of_pin(const struct pin *pin)
{
	return (struct descriptor){ pin_get(pin, "media_type") ?: "", pin->file };
}

/* @part is NULL for the root, whose version also shows the tag. */
static struct pin make_pin(struct arena *arena, const struct base *base, const char *part,
			   const struct descriptor *what)
{
	const char *path = base->reference.path, *tag = part ? NULL : base->reference.tag;
	bool is_document = descriptor_is_index(what) || descriptor_is_manifest(what);
	struct pin pin = {
		.name = part ? arena_printf(arena, "%s#%s", path, part) : path,
		.version = arena_printf(arena, "%s%s%.*s", tag ?: "", tag ? "@" : "",
					SHORT_DIGEST_LEN, digest_hex(&what->blob.digest).text),
		.mirror = base->mirror,
		.path = arena_printf(arena, "%s/%s/%s", path, is_document ? "manifests" : "blobs",
				     digest_name(&what->blob.digest).text),
		.file = what->blob,
	};

	pin_set(arena, &pin, "media_type", is_document ? what->media_type : NULL);
	return pin;
}

static struct pins make_pins(struct arena *arena, const struct base *base,
			     const struct descriptor *root, const struct manifest *manifest)
{
	struct pins pins = { 0 };

	vec_push(arena, &pins, make_pin(arena, base, NULL, root));
	if (descriptor_is_index(root))
		vec_push(arena, &pins, make_pin(arena, base, "manifest", &manifest->descriptor));
	vec_push(arena, &pins, make_pin(arena, base, "config", &manifest->config_blob));
	for (size_t i = 0; i < manifest->layers.len; i++)
		vec_push(arena, &pins,
			 make_pin(arena, base, arena_printf(arena, "layer-%zu", i + 1),
				  &manifest->layers.items[i]));
	return pins;
}

static bool is_same_pin(const struct pin *a, const struct pin *b)
{
	return a && streq(a->version, b->version) && streq(a->path, b->path) &&
	       digest_eq(&a->file.digest, &b->file.digest) && a->file.size == b->file.size;
}

/* The pin of the root among @pins, if it answers what the recipe asks for; or NULL. */
static const struct pin *find_root(struct arena *arena, const struct base *base,
				   const struct pins *pins)
{
	const struct pin *pin = pins_find(pins, base->reference.path);
	const struct digest *named = &base->reference.digest;

	if (!pin || (digest_is_set(named) && !digest_eq(named, &pin->file.digest)))
		return NULL;
	struct descriptor root = descriptor_of_pin(pin);
	struct pin wanted = make_pin(arena, base, NULL, &root);

	return is_same_pin(pin, &wanted) ? pin : NULL;
}

/* The root that is pinned already, or NULL. Every platform must come from the same one. */
static const struct pin *kept_root(const struct base *base, const struct resolution *resolution)
{
	struct pins new = lock_select(resolution->arena, resolution->lock, ECOSYSTEM, NULL);
	struct pins old = lock_select(resolution->arena, resolution->old_lock, ECOSYSTEM, NULL);

	vec_each (pin, &old)
		if (resolution_may_move(resolution, pin->name))
			return find_root(resolution->arena, base, &new);
	return find_root(resolution->arena, base, &new) ?: find_root(resolution->arena, base, &old);
}

static bool resolve(const void *config, struct resolution *resolution, struct error *err)
{
	const struct base *base = config;
	struct arena *arena = resolution->arena;
	struct source source = open_source(base, resolution->ctx);
	const struct pin *kept = kept_root(base, resolution);
	struct manifest manifest;
	struct descriptor root;

	if (kept)
		root = descriptor_of_pin(kept);
	if (!(kept ||
	      registry_mirror_resolve(arena, &source.from,
				      reference_target(arena, &base->reference), &root, err)) ||
	    !image_read_platform(arena, &source.repository, &root, resolution->platform, &manifest,
				 err))
		return fail_within(err, "[base]");
	resolution->pins = make_pins(arena, base, &root, &manifest);
	return true;
}

static bool refuse_lock(const struct base *base, const char *name, struct error *err)
{
	fail(err, FAULT_REJECTED, "the lock's pin \"%s\" does not belong to %s", name, base->image);
	return fail_hint(err, "restore the lock, or run `imgbuild lock RECIPE --update`");
}

/* Reads the locked image. An edited lock must not claim other blobs than those that are used. */
static bool read_locked(struct arena *arena, const struct base *base, struct source *source,
			const struct pins *pins, const struct platform *platform,
			struct manifest *out, struct error *err)
{
	const struct pin *root_pin = find_root(arena, base, pins);

	if (!root_pin)
		return refuse_lock(base, base->reference.path, err);
	struct descriptor root = descriptor_of_pin(root_pin);

	if (!input_fetch(source->from.fetcher, root_pin, err) ||
	    !image_read_platform(arena, &source->repository, &root, platform, out, err))
		return false;
	struct pins wanted = make_pins(arena, base, &root, out);

	vec_each (pin, &wanted)
		if (!is_same_pin(pins_find(pins, pin->name), pin))
			return refuse_lock(base, pin->name, err);
	vec_each (pin, pins)
		if (!is_same_pin(pins_find(&wanted, pin->name), pin))
			return refuse_lock(base, pin->name, err);
	return true;
}

static bool verify(const void *config, struct resolution *resolution, struct strings *problems,
		   struct error *err)
{
	const struct base *base = config;
	struct arena *arena = resolution->arena;
	struct source source = open_source(base, resolution->ctx);
	struct descriptor current;
	struct manifest manifest;

	if (!registry_mirror_resolve(arena, &source.from, reference_target(arena, &base->reference),
				     &current, err) ||
	    !read_locked(arena, base, &source, &resolution->old, resolution->platform, &manifest,
			 err)) {
		if (err->fault != FAULT_REJECTED && !streq(err->reason, REASON_NO_SUCH_IMAGE))
			return false;
		strings_push(arena, problems, arena_strdup(arena, err->message));
		error_release(err);
		return true;
	}
	const struct digest *locked =
		&pins_find(&resolution->old, base->reference.path)->file.digest;

	if (!digest_eq(locked, &current.blob.digest))
		strings_pushf(arena, problems, "%s is superseded: it names %s, not %s", base->image,
			      digest_name(&current.blob.digest).text, digest_name(locked).text);
	return true;
}

static bool fetch_blob(const struct fetcher *fetcher, const struct pin *pin, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	const char *path = path_parent(&scratch, path_parent(&scratch, pin->path));
	struct descriptor what = descriptor_of_pin(pin);
	struct reference checked;

	return reference_parse_path(&scratch, path, &checked, err) &&
	       registry_mirror_fetch(
		       &(struct mirrored_repository){ fetcher, pin->mirror, checked.path }, &what,
		       err);
}

/* No sandbox could be given one such as com.apple.provenance, or an SELinux label. */
static bool drop_foreign_xattrs(struct tree *tree, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct entries entries = tree_list(&scratch, tree);

	vec_each (item, &entries) {
		struct tree_entry entry = *tree_find(tree, (*item)->path);

		entry.xattrs = (struct xattrs){ 0 };
		vec_each (xattr, &(*item)->xattrs)
			if (xattr_is_portable(xattr->name))
				vec_push(&scratch, &entry.xattrs, *xattr);
		if (entry.xattrs.len < (*item)->xattrs.len && !tree_add(tree, &entry, err))
			return false;
	}
	return true;
}

static bool flatten(struct image_state *state, struct source *source, const struct pins *pins,
		    const struct manifest *manifest, const struct origin *origin, struct error *err)
{
	const struct build_context *ctx = state->ctx;
	AUTO(hasher) hasher = { 0 };

	hasher_add_text(&hasher, "base image 2");
	hasher_add_text(&hasher, origin->text);
	hasher_add_digest(&hasher, &manifest->descriptor.blob.digest);
	struct digest key = hasher_finish(&hasher);

	state->tree = stage_load(state, "base", &key);
	return state->tree || (prefetch_all(ctx, pins, err) &&
			       image_read_tree(state->arena, &source->repository, manifest,
					       ctx->store, ctx->jobs, origin, &state->tree, err) &&
			       drop_foreign_xattrs(state->tree, err) &&
			       dpkg_attribute_files(state->tree, ctx->store, err) &&
			       stage_save(state, &key, state->tree, err));
}

static void describe(struct image_state *state, const struct base *base, const struct pin *root,
		     const struct origin *origin)
{
	struct arena *arena = state->arena;
	const char *digest = arena_strdup(arena, digest_name(&root->file.digest).text);
	struct purl purl = { "oci", .name = path_name(root->name), .version = digest };

	strings_pushf(arena, &purl.qualifiers, "arch=%s", state->platform->architecture);
	strings_pushf(arena, &purl.qualifiers, "tag=%s", base->reference.tag ?: "");
	vec_push(arena, &state->inventory.components,
		 { "oci", purl.name, digest, purl_format(arena, &purl),
		   .summary = arena_printf(arena, "The base image %s", base->image),
		   .artifact = root->file, .origin = origin, .requested = true });
}

static bool apply(const void *config, struct image_state *state, struct error *err)
{
	const struct base *base = config;
	const struct origin *origin = origin_of(ORIGIN_BASE, base->reference.path);
	struct source source = open_source(base, state->ctx);
	struct pins pins = image_state_pins(state, ECOSYSTEM);
	struct manifest manifest;

	if (!read_locked(state->arena, base, &source, &pins, state->platform, &manifest, err) ||
	    !flatten(state, &source, &pins, &manifest, origin, err))
		return fail_within(err, "[base]");
	state->config = manifest.config;
	describe(state, base, pins_find(&pins, base->reference.path), origin);
	return installed_update(state, err) || fail_within(err, "[base]");
}

const struct input base_input = {
	.key = "base",
	.parse = parse,
	.apply = apply,
	.is_base = true,
	.ecosystem = ECOSYSTEM,
	.request = request,
	.resolve = resolve,
	.verify = verify,
	.fetch = fetch_blob,
};
