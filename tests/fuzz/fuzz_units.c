/* Sizes, durations, dates and platforms: what is formatted reads back. */
#include "base/text/units.h"
#include "oci/image/platform.h"
#include "tests/fuzz/harness.h"

static void check_date(int64_t date)
{
	int64_t again;

	assert(time_parse(time_format(date).text, &again) && again == date);
}

void fuzz(struct arena *arena, struct str input, struct error *err)
{
	const char *text = take_line(arena, &input);
	const struct platform *platform;
	uint64_t amount;
	int64_t date;

	if (accepted(size_parse(text, &amount, err), err))
		require(size_parse(size_format(amount).text, &amount, err), err);
	if (accepted(duration_parse(text, &amount, err), err))
		require(duration_parse(duration_format(amount).text, &amount, err), err);
	if (time_parse(text, &date) || time_parse_rfc2822(text, &date))
		check_date(date);
	accepted(platform_parse(text, &platform, err), err);
}
