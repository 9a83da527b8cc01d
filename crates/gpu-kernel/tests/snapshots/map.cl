typedef struct __attribute__((aligned(8))) { u64 first_; u64 width_; u64 height_; u64 depth_; u64 x_; u64 y_; u64 z_; u64 per_width_; u64 per_height_; u32 count_; u32 lead_; u32 tiles_; u32 head_; u32 tail_; u32 blame_; u32 leaves_; u32 spine_; } header_type;

TDM_FN f32 triad_fn(f32 b_, f32 c_, f32 scale_) {
    return b_ + (scale_ * c_);
}

TDM_ENTRY(256) tdm_run_triad(
    header_type launch_,
    TDM_ARRAY(const f32, b_),
    TDM_ARRAY(const f32, c_),
    f32 scale_,
    TDM_ARRAY(f32, out_)) {
    TDM_OPEN(const f32, b_);
    TDM_OPEN(const f32, c_);
    TDM_OPEN(f32, out_);
    u32 start_ = ((TDM_GROUP * 1024u) + (((TDM_THREAD / 32u) * 128u) + (TDM_THREAD % 32u))) - launch_.lead_;
    f32 own_[4];
    f32 own_2[4];
    f32 results_[4];
    boolean all_exist_ = (start_ < launch_.count_) && ((start_ + (32u * 3u)) < launch_.count_);
    if (all_exist_) {
        #pragma unroll
        for (u32 k_ = 0u; k_ < 4u; k_++) {
            u64 offset_ = (u64)(i64)(i32)start_ + ((u64)k_ * (u64)32u);
            own_[k_] = b_[offset_];
            own_2[k_] = c_[offset_];
        }
        #pragma unroll
        for (u32 k_2 = 0u; k_2 < 4u; k_2++) {
            u64 offset_2 = (u64)(i64)(i32)start_ + ((u64)k_2 * (u64)32u);
            tdm_hold(own_[k_2]);
            tdm_hold(own_2[k_2]);
        }
        #pragma unroll
        for (u32 k_3 = 0u; k_3 < 4u; k_3++) {
            u64 offset_3 = (u64)(i64)(i32)start_ + ((u64)k_3 * (u64)32u);
            f32 value_ = triad_fn(own_[k_3], own_2[k_3], scale_);
            results_[k_3] = value_;
        }
        #pragma unroll
        for (u32 k_4 = 0u; k_4 < 4u; k_4++) {
            u64 offset_4 = (u64)(i64)(i32)start_ + ((u64)k_4 * (u64)32u);
            out_[offset_4] = results_[k_4];
        }
    } else {
        #pragma unroll 1
        for (u32 k_5 = 0u; k_5 < 4u; k_5++) {
            u64 offset_5 = (u64)(i64)(i32)start_ + ((u64)k_5 * (u64)32u);
            if (offset_5 < (u64)launch_.count_) {
                own_[0u] = b_[offset_5];
                own_2[0u] = c_[offset_5];
                f32 value_2 = triad_fn(own_[0u], own_2[0u], scale_);
                results_[0u] = value_2;
                out_[offset_5] = results_[0u];
            }
        }
    }
}
