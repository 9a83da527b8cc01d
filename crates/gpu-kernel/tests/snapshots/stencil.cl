typedef struct __attribute__((aligned(8))) { u64 first_; u64 width_; u64 height_; u64 depth_; u64 x_; u64 y_; u64 z_; u64 per_width_; u64 per_height_; u32 count_; u32 lead_; u32 tiles_; u32 head_; u32 tail_; u32 blame_; u32 leaves_; u32 spine_; } header_type;
typedef struct __attribute__((aligned(8))) { u64 flat_; u64 x_; u64 y_; u64 z_; } position_type;
typedef struct __attribute__((aligned(8))) { i64 x_; i64 y_; i64 z_; i64 width_; i64 height_; i64 depth_; i64 row_; i64 plane_; i64 len_; i64 centre_; i32 edges_; i32 interior_; } around_type;

TDM_FN position_type tdm_position(header_type launch_, u32 offset_) {
    position_type at_ = {0};
    at_.flat_ = launch_.first_ + (u64)offset_;
    u32 along_ = (u32)launch_.x_ + offset_;
    u32 rows_ = (u32)tdm_mul_hi(launch_.per_width_, (u64)along_);
    u32 down_ = (u32)launch_.y_ + rows_;
    at_.x_ = (u64)(along_ - (rows_ * (u32)launch_.width_));
    at_.y_ = (u64)down_;
    return at_;
}

TDM_FN boolean tdm_is_inside(header_type launch_, position_type at_, u32 right_, u32 down_, u64 radius_) {
    return ((at_.x_ >= radius_) && (((at_.x_ + (u64)right_) + radius_) < launch_.width_)) && ((at_.y_ >= radius_) && (((at_.y_ + (u64)down_) + radius_) < launch_.height_));
}

TDM_FN around_type tdm_around(header_type launch_, u64 centre_, position_type at_, i32 edges_, boolean interior_) {
    u64 row_ = (u64)(u32)launch_.width_;
    u64 plane_ = row_ * launch_.height_;
    around_type w_ = {0};
    w_.x_ = (i64)at_.x_;
    w_.y_ = (i64)at_.y_;
    w_.z_ = (i64)at_.z_;
    w_.width_ = (i64)row_;
    w_.height_ = (i64)launch_.height_;
    w_.depth_ = (i64)launch_.depth_;
    w_.row_ = (i64)row_;
    w_.plane_ = (i64)plane_;
    w_.len_ = (i64)(plane_ * launch_.depth_);
    w_.centre_ = (i64)centre_;
    w_.edges_ = edges_;
    w_.interior_ = (i32)interior_;
    return w_;
}

TDM_FN boolean tdm_is_outside(around_type w_, i32 dx_, i32 dy_, i32 dz_) {
    if (w_.edges_ != 3) {
        return 0;
    }
    if (w_.interior_ != 0) {
        return dz_ != 0;
    }
    return (((u64)(w_.x_ + (i64)dx_) >= (u64)w_.width_) || ((u64)(w_.y_ + (i64)dy_) >= (u64)w_.height_)) || ((u64)(w_.z_ + (i64)dz_) >= (u64)w_.depth_);
}

TDM_FN i64 tdm_step(i32 edges_, i64 from_, i32 by_, i64 len_) {
    i64 at_ = from_ + (i64)by_;
    if ((edges_ == 0) || (edges_ == 3)) {
        return ((by_ < 0) && (at_ < 0l)) ? 0l : ((by_ > 0) && (at_ >= len_)) ? (len_ - 1l) : at_;
    }
    if ((by_ == 0) || ((u64)at_ < (u64)len_)) {
        return at_;
    }
    i64 period_ = ((edges_ == 1) || (len_ == 1l)) ? len_ : (len_ - 1l) * 2l;
    at_ = at_ % period_;
    if (at_ < 0l) {
        at_ = at_ + period_;
    }
    return (at_ < len_) ? at_ : period_ - at_;
}

TDM_FN i64 tdm_neighbour(around_type w_, i32 dx_, i32 dy_, i32 dz_) {
    if (w_.interior_ != 0) {
        return (w_.centre_ + (i64)dx_) + ((i64)dy_ * w_.row_);
    }
    i64 right_ = tdm_step(w_.edges_, w_.x_, dx_, w_.width_) - w_.x_;
    i64 down_ = tdm_step(w_.edges_, w_.y_, dy_, w_.height_) - w_.y_;
    i64 back_ = 0l;
    i64 at_ = ((w_.centre_ + (back_ * w_.plane_)) + (down_ * w_.row_)) + right_;
    if (w_.edges_ != 1) {
        return at_;
    }
    return (at_ < 0l) ? (at_ + w_.len_) : (at_ >= w_.len_) ? (at_ - w_.len_) : at_;
}

TDM_FN f32 slope_fn(TDM_GLOBAL const f32* height_, around_type around_, f32 outside_) {
    return (tdm_is_outside(around_, 1, 0, 0) ? outside_ : height_[tdm_neighbour(around_, 1, 0, 0)]) - (tdm_is_outside(around_, 0, (-1), 0) ? outside_ : height_[tdm_neighbour(around_, 0, (-1), 0)]);
}

TDM_ENTRY(256) tdm_run_slope(
    header_type launch_,
    TDM_ARRAY(const f32, height_),
    u64 centre_,
    f32 outside_,
    TDM_ARRAY(f32, out_)) {
    TDM_OPEN(const f32, height_);
    TDM_OPEN(f32, out_);
    u32 thread_ = (TDM_GROUP * 256u) + TDM_THREAD;
    u32 start_ = (thread_ + (((u32)tdm_mul_hi(launch_.per_width_, (u64)thread_) * 7u) * (u32)launch_.width_)) - (u32)launch_.x_;
    f32 results_[8];
    boolean all_exist_ = (start_ < launch_.count_) && ((start_ + ((u32)launch_.width_ * 7u)) < launch_.count_);
    position_type origin_ = tdm_position(launch_, start_);
    if (all_exist_) {
        if (TDM_ALL(tdm_is_inside(launch_, origin_, 0u, 7u, 1ul))) {
            #pragma unroll
            for (u32 k_ = 0u; k_ < 8u; k_++) {
                u64 offset_ = (u64)(i64)(i32)start_ + ((u64)k_ * (u64)(u32)launch_.width_);
                position_type at_ = origin_;
                at_.flat_ = at_.flat_ + (u64)(k_ * (u32)launch_.width_);
                at_.y_ = at_.y_ + (u64)k_;
                f32 value_ = slope_fn(height_, tdm_around(launch_, centre_ + offset_, at_, 1, 1), outside_);
                results_[k_] = value_;
            }
            #pragma unroll
            for (u32 k_2 = 0u; k_2 < 8u; k_2++) {
                u64 offset_2 = (u64)(i64)(i32)start_ + ((u64)k_2 * (u64)(u32)launch_.width_);
                out_[offset_2] = results_[k_2];
            }
        } else {
            #pragma unroll
            for (u32 k_3 = 0u; k_3 < 8u; k_3++) {
                u64 offset_3 = (u64)(i64)(i32)start_ + ((u64)k_3 * (u64)(u32)launch_.width_);
                position_type at_2 = tdm_position(launch_, (u32)offset_3);
                f32 value_2 = slope_fn(height_, tdm_around(launch_, centre_ + offset_3, at_2, 1, 0), outside_);
                results_[k_3] = value_2;
            }
            #pragma unroll
            for (u32 k_4 = 0u; k_4 < 8u; k_4++) {
                u64 offset_4 = (u64)(i64)(i32)start_ + ((u64)k_4 * (u64)(u32)launch_.width_);
                out_[offset_4] = results_[k_4];
            }
        }
    } else {
        #pragma unroll 1
        for (u32 k_5 = 0u; k_5 < 8u; k_5++) {
            u64 offset_5 = (u64)(i64)(i32)start_ + ((u64)k_5 * (u64)(u32)launch_.width_);
            if (offset_5 < (u64)launch_.count_) {
                position_type at_3 = tdm_position(launch_, (u32)offset_5);
                f32 value_3 = slope_fn(height_, tdm_around(launch_, centre_ + offset_5, at_3, 1, 0), outside_);
                results_[0u] = value_3;
                out_[offset_5] = results_[0u];
            }
        }
    }
}
