// OpenACC on blocks and threads: a gang is a block, and its first lane runs what is not in a loop.

namespace acl {

enum Spread { OVER_GRID, OVER_GANGS, OVER_LEADERS, OVER_LANES, IN_TURN };

ACL_FN void enter_region(Thread& t) {
    t.levels[0] = {mix(0, t.trial.step), t.gang(), GANGS, 0};
    t.depth = 1;
}

// Evaluates `compute` in the first lane, and hands the result to all lanes.
template <class F> ACL_FN auto from_leader(Thread& t, F compute) -> decltype(compute()) {
    auto* slot = (decltype(compute())*)t.shared;
    static_assert(sizeof(*slot) <= 512, "too large to hand over");
    if (t.leads()) *slot = compute();
    vote(true);
    auto value = *slot;
    vote(true);
    return value;
}

// The values of one loop index. A sampled run keeps only the first and the last few.
struct Range {
    Long first, step, all, kept;
    ACL_METHOD Long at(Long trip) const { return first + step * (trip < kept / 2 ? trip : all - kept + trip); }
};

ACL_CALLED Range range(Thread& t, Long first, Long last, Long step, Long sample) {
    Long all = trips(first, last, step);
    if (!t.trial.settings.sampled || all <= sample) return {first, step, all, all};
    write(&t.trial.report->sampled, 1ull, 0);
    return {first, step, all, sample};
}

// This thread's share of a parallel loop, or of N collapsed ones.
template <int N> struct Parallel {
    Thread& t;
    Range ranges[N];
    Long trip, stride = 1, total = 1, index[N];

    template <class... R>
    ACL_CALLED Parallel(Thread& t, Spread spread, int site, R... given) : t(t), ranges{given...} {
        for (Range& each : ranges) total = total > OPEN_END / max(each.kept, 1ll) ? OPEN_END : total * each.kept;
        Long thread = t.gang() * t.lanes() + t.lane(), first = 0;
        Word run = mix(spread <= OVER_LEADERS ? OVER_GANGS : spread, t.trial.step);
        if (spread == OVER_GRID) first = thread, stride = t.gangs() * t.lanes(), run = mix(run, ++t.gang_loops);
        bool by_gang = spread == OVER_GANGS || spread == OVER_LEADERS;
        if (by_gang) first = t.gang(), stride = t.gangs(), run = mix(run, ++t.gang_loops);
        if (spread == OVER_LEADERS && !t.leads()) first = total;
        if (spread == OVER_LANES) first = t.lane(), stride = t.lanes(), run = mix(mix(run, t.gang()), ++t.lane_loops);
        if (spread == IN_TURN) run = mix(mix(run, thread), ++t.serial_loops);
        trip = first - stride;
        if (t.depth < MOST_LEVELS) t.levels[t.depth] = {run, 0, site, 0, by_gang};
        t.depth++;
    }
    ACL_METHOD ~Parallel() { t.depth--; }

    ACL_CALLED bool next() {
        if ((trip += stride) >= total || !t.step()) return false;
        const int bits = 51 / N;
        Long left = t.trial.settings.order == BACKWARDS ? total - 1 - trip : trip, who = 0;
        for (int d = N - 1; d >= 0; left /= ranges[d--].kept) {
            index[d] = ranges[d].at(left % ranges[d].kept);
            who = who << bits | (index[d] & ((1ll << bits) - 1));
        }
        if (t.depth <= MOST_LEVELS) t.levels[t.depth - 1].who = who;
        return true;
    }
};

// Adds a private copy of a reduction variable into the original.
template <class T, class F> ACL_FN void combine(Thread& t, Ptr<T> total, Ptr<T> part, Long count, int site, F op) {
    for (Long i = 0; i < count && t.step(); i++) {
        // To the iterations of an enclosing loop, the end of this one is a plain write.
        if (--t.depth > 1) t.admit((char*)(total + i).at, total.extent, sizeof(T), alignof(T), WRITE, site);
        t.depth++;
        T value = t.load(part + i, NO_SITE);
        t.atomic(total + i, NO_SITE, [&](T old) { return op(old, value); });
    }
}

template <class T> ACL_FN Ptr<T> filled(Thread& t, Ptr<T> first, Long count, typename Same<T>::type value) {
    for (Long i = 0; i < count && t.step(); i++) t.store(first + i, value, NO_SITE);
    return first;
}

}  // namespace acl
