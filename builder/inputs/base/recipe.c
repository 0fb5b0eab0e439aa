/*
 * A base that another recipe builds, from its own lock. The one pin is the digest of its config,
 * which covers all its content and is the same on every machine.
 */
#include "builder/inputs/base/base.h"

static bool get_parent(const struct base_recipe *base, const struct build_context *ctx,
		       const struct platform *platform, struct parent_image *out, struct error *err)
{
	return ctx->parents->get(ctx->parents, ctx, base->parent, platform, out, err);
}

static bool is_pinned(const struct pins *pins, const struct parent_image *parent)
{
	return pins->len == 1 &&
	       digest_eq(&pins->items->file.digest, &parent->manifest->config_blob.blob.digest);
}

static bool request(struct arena *arena, const void *config, const struct promises *promises UNUSED,
		    struct strings *lines, struct error *err UNUSED)
{
	strings_pushf(arena, lines, "recipe %s", ((const struct base_recipe *)config)->path);
	return true;
}

static bool check_current(const void *config, struct resolution *resolution,
			  struct strings *reasons, struct error *err)
{
	const struct base_recipe *base = config;
	struct parent_image parent;

	if (!get_parent(base, resolution->ctx, resolution->platform, &parent, err))
		return false;
	if (!is_pinned(&resolution->old, &parent))
		strings_pushf(resolution->arena, reasons, "the image of %s has changed",
			      base->parent->path);
	return true;
}

static bool resolve(const void *config, struct resolution *resolution, struct error *err)
{
	const struct base_recipe *base = config;
	struct pin pin = { .name = base->parent->name, .mirror = "", .path = "" };
	struct parent_image parent;

	if (!get_parent(base, resolution->ctx, resolution->platform, &parent, err))
		return false;
	pin.file = parent.manifest->config_blob.blob;
	pin.version = arena_printf(resolution->arena, "%.*s", SHORT_DIGEST_LEN,
				   digest_hex(&pin.file.digest).text);
	pin_set(resolution->arena, &pin, "recipe", base->path);
	vec_push(resolution->arena, &resolution->pins, pin);
	resolution->release_date = parent.state->lock->epoch;
	return true;
}

static bool apply(const void *config, struct image_state *state, struct error *err)
{
	const struct base_recipe *base = config;
	const struct pins pins = image_state_pins(state, BASE_ECOSYSTEM);
	struct parent_image parent;

	if (!get_parent(base, state->ctx, state->platform, &parent, err))
		return false;
	if (!is_pinned(&pins, &parent)) {
		fail(err, FAULT_REJECTED, "%s did not build the image that %s pins",
		     base->parent->path, state->plan->lock_path);
		err->reason = REASON_PARENT_DIFFERS;
		return fail_hint(
			err,
			"see whether its local files have changed, or it is not reproducible: "
			"`imgbuild %s --check-reproducible`",
			base->parent->path);
	}
	image_state_inherit(state, parent.state);
	state->base = (struct base_image){ .manifest = parent.manifest,
					   .tree = parent.state->tree,
					   .origin = origin_of(ORIGIN_BASE, base->parent->name) };
	base_describe(state, base->parent->name, base->parent->version,
		      &parent.manifest->descriptor.blob);
	return true;
}

const struct operation_type base_recipe_operation = {
	.name = "base",
	.is_base = true,
	.apply = apply,
	.ecosystem = BASE_ECOSYSTEM,
	.request = request,
	.check_current = check_current,
	.resolve = resolve,
};
