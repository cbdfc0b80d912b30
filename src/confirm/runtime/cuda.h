// CUDA's barriers and warp operations. Every thread of a block takes part in every round of votes,
// also after it has returned, so a divergent barrier is seen and can never hang the device.

namespace acl {

// The start of a block's shared memory; `lanes` is there only if the code has warp operations.
struct Meeting {
    Word site;
    struct { Word value; unsigned mask, waiting; } lanes[1024];
};

ACL_CALLED void start_epoch(Thread& t) {
    Long who = t.gang() << 10 | t.lane();
    Word block = mix(t.gang(), t.barriers);
    t.levels[0] = {1, who, THREADS, 10};
    t.levels[1] = {block, who, THREADS, 5};
    t.levels[2] = {mix(block, ~(Word)0), who, THREADS, 0};
    t.depth = 3;
    t.unseen_calls = 0;
}

// A call that was left out may hold a barrier, so accesses on its two sides are not compared.
ACL_FN int may_have_met(Thread& t) { return t.unseen_calls++, 0; }

// In an ordered trial each stretch between two meetings takes a vote for every thread of the block,
// and a thread runs its part after as many of them as its turn says.
ACL_FN Long turn(const Thread& t) { return t.trial.settings.order == FORWARDS ? t.lane() : t.lanes() - 1 - t.lane(); }
ACL_CALLED void pass_turns(Thread& t, Long count) {
    if (t.trial.settings.order == AT_ONCE) return;
    t.step(count / 16);
    for (; count > 0; count--) vote(false);
}
ACL_FN void await_turn(Thread& t) { pass_turns(t, turn(t)); }
ACL_FN void end_turn(Thread& t) { pass_turns(t, t.lanes() - turn(t)); }

// Waits until no thread is at a warp operation. A round takes three votes, like theirs.
ACL_FN void let_warps_finish(Thread& t) {
    while (vote(false)) vote(false), vote(false), t.rounds++, pass_turns(t, t.lanes());
}

// Returns how many threads are still running; `count` gets how many of them said yes.
ACL_CALLED int meet(Thread& t, int site, bool yes, int* count) {
    Word* chosen = &((Meeting*)t.shared)->site;
    t.step(4);
    end_turn(t);
    let_warps_finish(t);
    if (site != NO_SITE) exchange(chosen, site);
    int running = vote(site != NO_SITE);
    int here = vote(site != NO_SITE && read(chosen, 0) == (Word)site);
    *count = vote(yes);
    if (site != NO_SITE && here != t.lanes())
        t.record(DIVERGED, site, NO_VARIABLE, 0, read(chosen, 0) == (Word)site ? here : running - here, t.lanes(), running);
    t.barriers++;
    start_epoch(t);
    if (running) await_turn(t);
    return running;
}

ACL_FN int barrier(Thread& t, int site, bool yes = true) {
    int count;
    meet(t, site, yes, &count);
    return count;
}

enum WarpOp { SYNC, SHUFFLE, SHUFFLE_UP, SHUFFLE_DOWN, SHUFFLE_XOR, BALLOT, ANY, ALL, MATCH };

ACL_CALLED Word in_warp(Thread& t, WarpOp op, unsigned mask, Word value, int operand, int width) {
    auto* warp = ((Meeting*)t.shared)->lanes + (t.lane() & ~31);
    int me = t.lane() & 31, size = min(32ll, t.lanes() - (t.lane() & ~31));
    warp[me].value = value, warp[me].mask = mask, warp[me].waiting = 1;
    width = width < 1 || width > 32 ? 32 : width;
    t.step(16);
    end_turn(t);
    for (;; t.rounds++, pass_turns(t, t.lanes())) {
        vote(true);
        unsigned present = 0, yes = 0, same = 0;
        bool ready = true;
        for (int lane = 0; lane < size; lane++) {
            if (!(mask >> lane & 1) || !warp[lane].waiting) continue;
            ready &= warp[lane].mask == mask || count_ones(warp[lane].mask) >= count_ones(mask);
            present |= 1u << lane, yes |= (unsigned)(warp[lane].value != 0) << lane;
            same |= (unsigned)(warp[lane].value == value) << lane;
        }
        int base = me / width * width;
        int from = op == SHUFFLE ? base + (operand & (width - 1)) : op == SHUFFLE_UP ? me - operand
                 : op == SHUFFLE_DOWN ? me + operand : me ^ operand;
        bool reachable = from >= (op == SHUFFLE_XOR ? 0 : base) && from < base + width && from < size;
        Word result = op == BALLOT ? yes : op == ANY ? yes != 0 : op == ALL ? yes == present : op == MATCH ? same
                    : reachable && present >> from & 1 ? warp[from].value : value;
        vote(true);
        if (ready) warp[me].waiting = 0;
        vote(true);
        if (!ready) continue;
        t.levels[2].run = mix(t.levels[1].run, t.rounds++);
        await_turn(t);
        return result;
    }
}

template <class T> ACL_FN T shuffle(Thread& t, WarpOp op, unsigned mask, T value, int operand, int width = 32) {
    static_assert(sizeof(T) <= 8, "a shuffle of more than 8 bytes");
    return same_bits<T>(in_warp(t, op, mask, same_bits<Word>(value), operand, width));
}

ACL_FN bool is_sampled(unsigned index, unsigned count) { return index < 2 || index + 2 >= count; }

// A sampled run keeps the blocks at the edges of the grid.
ACL_CALLED bool is_left_out(Thread& t) {
    bool kept = is_sampled(t.blockIdx.x, t.gridDim.x) && is_sampled(t.blockIdx.y, t.gridDim.y) &&
                is_sampled(t.blockIdx.z, t.gridDim.z);
    if (kept || !t.trial.settings.sampled) return false;
    write(&t.trial.report->sampled, 1ull, 0);
    return true;
}

ACL_CALLED Dim3 unflatten(Long index, Dim3 size) {
    return {(unsigned)(index % size.x), (unsigned)(index / size.x % size.y), (unsigned)(index / size.x / size.y)};
}

// Runs a kernel's body. A sequential trial has one real thread, which plays all the others in turn.
template <class F> ACL_FN void launch(Thread& t, Dim3 grid, Dim3 block, bool meets, bool has_warps, F body) {
    bool alone = t.trial.settings.sequential;
    if (alone) t.gridDim = grid, t.blockDim = block;
    if (!alone && is_left_out(t)) return;
    if (has_warps) ((Meeting*)t.shared)->lanes[t.lane()].waiting = 0;
    if (meets) await_turn(t);
    for (Long next = 0; next < (alone ? t.gangs() * t.lanes() : 1) && t.step(); next++) {
        Long who = t.trial.settings.order == BACKWARDS ? t.gangs() * t.lanes() - 1 - next : next;
        if (alone) t.blockIdx = unflatten(who / t.lanes(), grid), t.threadIdx = unflatten(who % t.lanes(), block);
        if (is_left_out(t)) next += t.lanes() - 1;
        else start_epoch(t), body();
    }
    for (int count; meets && meet(t, NO_SITE, false, &count);) {}
}

}  // namespace acl
