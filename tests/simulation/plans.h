/* Checks that a recovery does what its plan says. */
#pragma once

#include "ledger.h"

/* Calls can be told apart by recovery only if there is one execution to recover, and nobody else redrives. */
void plans_begin(bool are_checked);

/* A dry run is about to be asked for. */
void plans_note_asking(void);

/* The next redrive of the operator's execution follows this plan; or with NULL, none that was shown. */
void plans_expect(const struct value *plan);

/* The ledger has read one of these events. */
void plans_note_redriven(const struct account *account);
void plans_note_scheduled(const struct account *account, const struct entry *visit);
void plans_note_succeeded(const struct account *account, const struct entry *visit);
void plans_note_starting_child(void);
void plans_note_submitted(const struct value *response);
