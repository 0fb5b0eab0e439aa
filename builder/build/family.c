#include "builder/build/family.h"

static bool build_member(struct family *family, const struct build_context *ctx,
			 struct family_member *member, const struct platform *platform,
			 struct error *err)
{
	struct built_platform *built = arena_new(&family->arena, struct built_platform);

	if (!platforms_contain(&member->lock.platforms, platform))
		return fail(err, FAULT_INPUT, "%s does not lock %s", member->plan->lock_path,
			    platform->name);
	report(ctx->reporter, REPORT_DETAIL, "building the base %s", member->plan->path);
	if (!build_platform(&family->arena, ctx, member->plan, &member->lock, platform,
			    &member->image, built, err))
		return fail_within(err, "the base %s", member->plan->path);
	vec_push(&family->arena, &member->built, built);
	return true;
}

static bool get(struct parent_images *self, const struct build_context *ctx,
		const struct plan *parent, const struct platform *platform,
		struct parent_image *out, struct error *err)
{
	struct family *family = (struct family *)self;
	struct family_member *member = map_get(&family->members, plan_identity(parent));
	size_t index = 0;

	if (!member)
		return fail(err, FAULT_INPUT, "the base %s has no lock", parent->path);
	while (index < member->built.len && member->built.items[index]->state->platform != platform)
		index++;
	if (index == member->built.len && !build_member(family, ctx, member, platform, err))
		return false;
	out->state = member->built.items[index]->state;
	out->manifest = &member->image.manifests.items[index];
	return true;
}

struct family family_new(void)
{
	return (struct family){ .images.get = get };
}

void family_release(struct family *family)
{
	arena_release(&family->arena);
}

void family_add(struct family *family, const struct plan *plan, const struct lock *lock,
		struct str lock_text)
{
	const struct family_member *known = family_find(family, plan);

	if (known && str_eq(known->lock_text, lock_text))
		return;
	struct family_member *member = arena_new(&family->arena, struct family_member);

	*member = (struct family_member){ .plan = plan, .lock = *lock, .lock_text = lock_text };
	map_put(&family->arena, &family->members, plan_identity(plan), member);
}

const struct family_member *family_find(const struct family *family, const struct plan *plan)
{
	return map_get(&family->members, plan_identity(plan));
}
