#include "runtime/export/unenforced.h"

void export_warn_unenforced(const struct export *export, const struct contract *contract,
			    const char *form, const char *const enforcers[LIMIT_COUNT])
{
	contract_warn_if_undeclared(contract, export->reporter);
	for (enum limit limit = 0; limit < LIMIT_COUNT; limit++)
		if (enforcers[limit] && limits_get(&contract->limits, limit))
			report(export->reporter, REPORT_WARNING,
			       "%s cannot enforce the contract's limit on %s; that is left to %s",
			       form, limit_name(limit), enforcers[limit]);
}
