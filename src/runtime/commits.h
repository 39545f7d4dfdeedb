/*
 * Group commit. Changes gather in the open commit while the one before it is written, so one fsync serves all
 * that happened meanwhile. Whoever shows, announces or acts on a change first waits for its commit.
 *
 * A commit ends in one of two ways. It becomes durable, however many tries that takes, since it may hold the
 * only record of work that has been done. Or it is discarded, because this node has lost its lease or exits.
 */
#pragma once

#include "runtime/module.h"

extern const struct module commits_module;

/* Names a commit. Only commits.c looks inside. Zeroed, it names one that has always been durable. */
struct commit_ref {
    uint64_t number;
};

struct commit_ref commits_open(const struct runtime *runtime);
struct commit_ref commit_later(struct commit_ref a, struct commit_ref b);

bool commit_is_open(const struct runtime *runtime, struct commit_ref commit);

/* Whether the commit has yet to end. A commit that has ended may have been discarded. */
bool commit_is_pending(const struct runtime *runtime, struct commit_ref commit);

/* Whether the commit has ended, and no read set still holds an answer from before it. If one does, a turn
 * follows soon. */
bool commit_is_visible(const struct runtime *runtime, struct commit_ref commit);

/* The writes of the open commit. */
struct batch *commits_batch(struct runtime *runtime);

/* For a module with work that belongs to the open commit. Exactly one of the last two is called. */
struct commit_hooks {
    void (*on_sealed)(void *context); /* optional: the last chance to add to the batch */
    void (*on_durable)(void *context);
    void (*on_discarded)(void *context);
};

void commits_join(struct runtime *runtime, const struct commit_hooks *hooks, void *context);

/* For a reply. Unlike a hook, a waiter is told as soon as a write fails, though a later try may succeed. */
struct commit_waiter {
    void (*done)(struct commit_waiter *waiter, const struct error *failure); /* NULL if it is durable */
    bool is_background; /* no client waits, so other background work need not make way for it */
    TAILQ_ENTRY(commit_waiter) link;
};

/* May call `done` at once. */
void commits_await(struct runtime *runtime, struct commit_ref commit, struct commit_waiter *waiter);

/* Why the store cannot be written at present, or NULL. */
const struct error *commits_failure(const struct runtime *runtime);

/* Why no change may be asked for at present, or NULL. */
const char *commits_refusal(const struct runtime *runtime, bool frees_space);

/* Ends a turn whose background work took `spent_us`: starts writing the open commit if the disk is free. */
void commits_flush(struct runtime *runtime, int64_t spent_us);

/* Whether the store is at work on a commit. While it is, nothing can be discarded. */
bool commits_are_being_written(const struct runtime *runtime);
void commits_discard(struct runtime *runtime, const char *reason);

/* Back pressure. While clients wait for commits, background work gets little of each, so they stay small. */

void commits_count_execution(struct runtime *runtime, size_t weight);
void commits_count_background_bytes(struct runtime *runtime, size_t bytes);
size_t commits_last_execution_count(const struct runtime *runtime);
size_t commits_recent_waiter_count(const struct runtime *runtime); /* of the last commit that had any */
bool commits_are_awaited(const struct runtime *runtime);

/* Whether a slice of background work that has taken `spent_us`, by clock_work_us, may go on. */
bool commits_allow_work(const struct runtime *runtime, int64_t spent_us);

/* Whether clients should start nothing for now. */
bool commits_are_overfull(const struct runtime *runtime);
