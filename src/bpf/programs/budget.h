/* Keeps the time that a CPU spends on a kind of work within a share, by thinning its events.
 *
 * The events come in blocks. One of each block is picked at random, and stands for all of it, so
 * that no share is biased. Blocks have one event until the work has run up a debt. */
#pragma once

#include "bpf/programs/common.h"

#define MICROSECOND UINT64_C(1000)
#define MILLISECOND UINT64_C(1000000)
/* Anything longer was an interruption, and not our work. */
#define LARGEST_COST (20 * MILLISECOND)
#define LARGEST_BLOCK 65536

struct allowance {
    uint64_t per_mille; /* of a CPU's time */
    uint64_t burst;     /* the debt that is free */
};

struct budget {
    uint64_t debt, repaid_at;
    uint64_t usual_cost, usual_gap; /* of a picked event, and between any two */
    uint64_t block_start, block_end;
    uint32_t block_size, seen, pick;
    uint32_t smallest_block; /* for the next one, whatever the debt */
};

INLINE uint64_t smaller(uint64_t left, uint64_t right) {
    return left < right ? left : right;
}

INLINE uint64_t larger(uint64_t left, uint64_t right) {
    return left > right ? left : right;
}

/* Returns the debt beyond what is free. */
INLINE uint64_t budget_repay(struct budget *budget, struct allowance allowance, uint64_t now) {
    if (now > budget->repaid_at + 100 * MICROSECOND) {
        uint64_t earned = (now - budget->repaid_at) / 1000 * allowance.per_mille;
        budget->debt -= smaller(budget->debt, earned);
        budget->repaid_at = now;
    }
    return budget->debt - smaller(budget->debt, allowance.burst);
}

__noinline int scorch_begin_block(struct budget *budget, uint64_t per_mille, uint64_t burst,
                                  uint64_t now) {
    enum { SCALE = 16, RAMP = 2 * MILLISECOND };
    if (!budget)
        return 0;
    uint64_t gap =
        smaller((now - budget->block_start) / larger(budget->seen, 1), 100 * MILLISECOND);
    budget->usual_gap = (3 * budget->usual_gap + gap) / 4;
    uint64_t excess = budget_repay(budget, (struct allowance){per_mille, burst}, now), size = 1;
    if (excess) {
        /* Thinning by this much would just pay its way. The debt grows until it does. */
        uint64_t demand = SCALE * 1000 * budget->usual_cost / (budget->usual_gap * per_mille + 1);
        demand = smaller(larger(demand, SCALE / 4), SCALE * (uint64_t)LARGEST_BLOCK);
        size = smaller(1 + demand * excess / RAMP / SCALE, LARGEST_BLOCK);
    }
    size = larger(size, budget->smallest_block);
    budget->block_size = size;
    budget->pick = size > 1 ? bpf_get_prandom_u32() % size : 0;
    budget->seen = 0;
    budget->block_start = now;
    /* What comes after a flood must not be thinned like it. */
    budget->block_end = now + 4 * size * budget->usual_gap + MILLISECOND;
    return 0;
}

/* Returns the number of events that this one stands for, or 0 if it is to be skipped. */
INLINE uint32_t budget_admit(struct budget *budget, struct allowance allowance, uint64_t now) {
    if (budget->seen >= budget->block_size || now > budget->block_end)
        scorch_begin_block(budget, allowance.per_mille, allowance.burst, now);
    return budget->seen++ == budget->pick ? budget->block_size : 0;
}

INLINE void budget_charge(struct budget *budget, uint64_t cost) {
    cost = smaller(cost, LARGEST_COST);
    budget->debt += cost;
    budget->usual_cost = (7 * budget->usual_cost + cost) / 8;
}
