typedef struct { u32 variant_; f32 t0_; } option_f32_type;
TDM_FN f32 f32_sqrt(f32 a) { return (f32)(sqrtf(a)); }
typedef struct __attribute__((aligned(8))) { u64 first_; u64 width_; u64 height_; u64 depth_; u64 x_; u64 y_; u64 z_; u64 per_width_; u64 per_height_; u32 count_; u32 lead_; u32 tiles_; u32 head_; u32 tail_; u32 blame_; u32 leaves_; u32 spine_; } header_type;

TDM_FN void take_root_fn(f32* x_) {
    option_f32_type t_ = {0};
    for (;;) {
        for (;;) {
            f32 x_2 = (*x_);
            if (x_2 < 0.0f) {
                option_f32_type t_2 = {0};
                t_2.variant_ = 0u;
                t_ = t_2;
                goto break0;
            }
            option_f32_type t_3 = {0};
            t_3.variant_ = 1u;
            t_3.t0_ = f32_sqrt(x_2);
            t_ = t_3;
            break;
            break;
        }
        if ((t_.variant_ == 1u) && 1) {
            f32 root_2_ = t_.t0_;
            (*x_) = root_2_;
        }
        break;
    } break0:;
}

TDM_ENTRY(256) tdm_run_take_root(
    header_type launch_,
    TDM_ARRAY(f32, x_)) {
    TDM_OPEN(f32, x_);
    u32 start_ = ((TDM_GROUP * 1024u) + (((TDM_THREAD / 32u) * 128u) + (TDM_THREAD % 32u))) - launch_.lead_;
    f32 own_[4];
    boolean all_exist_ = (start_ < launch_.count_) && ((start_ + (32u * 3u)) < launch_.count_);
    if (all_exist_) {
        #pragma unroll
        for (u32 k_ = 0u; k_ < 4u; k_++) {
            u64 offset_ = (u64)(i64)(i32)start_ + ((u64)k_ * (u64)32u);
            own_[k_] = x_[offset_];
        }
        #pragma unroll
        for (u32 k_2 = 0u; k_2 < 4u; k_2++) {
            u64 offset_2 = (u64)(i64)(i32)start_ + ((u64)k_2 * (u64)32u);
            tdm_hold(own_[k_2]);
        }
        #pragma unroll
        for (u32 k_3 = 0u; k_3 < 4u; k_3++) {
            u64 offset_3 = (u64)(i64)(i32)start_ + ((u64)k_3 * (u64)32u);
            take_root_fn(&own_[k_3]);
        }
        #pragma unroll
        for (u32 k_4 = 0u; k_4 < 4u; k_4++) {
            u64 offset_4 = (u64)(i64)(i32)start_ + ((u64)k_4 * (u64)32u);
            x_[offset_4] = own_[k_4];
        }
    } else {
        #pragma unroll 1
        for (u32 k_5 = 0u; k_5 < 4u; k_5++) {
            u64 offset_5 = (u64)(i64)(i32)start_ + ((u64)k_5 * (u64)32u);
            if (offset_5 < (u64)launch_.count_) {
                own_[0u] = x_[offset_5];
                take_root_fn(&own_[0u]);
                x_[offset_5] = own_[0u];
            }
        }
    }
}
