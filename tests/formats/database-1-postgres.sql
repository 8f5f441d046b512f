-- The index of database-1-model-1.zip, as that version wrote it to PostgreSQL.
CREATE TABLE public.dedup_changes (
    sequence bigint NOT NULL,
    token text NOT NULL,
    removed_text_ids bytea NOT NULL
);
CREATE SEQUENCE public.dedup_changes_sequence_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.dedup_changes_sequence_seq OWNED BY public.dedup_changes.sequence;
CREATE TABLE public.dedup_chosen (
    id bigint NOT NULL,
    text_id bigint NOT NULL,
    text text NOT NULL
);
CREATE SEQUENCE public.dedup_chosen_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.dedup_chosen_id_seq OWNED BY public.dedup_chosen.id;
CREATE TABLE public.dedup_records (
    id bigint NOT NULL,
    text_id bigint NOT NULL,
    source_id bigint NOT NULL,
    "position" integer NOT NULL,
    text text NOT NULL,
    line integer NOT NULL,
    sheet text,
    entry text,
    answer text,
    own_id text
);
CREATE SEQUENCE public.dedup_records_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.dedup_records_id_seq OWNED BY public.dedup_records.id;
CREATE TABLE public.dedup_settings (
    key text NOT NULL,
    value text NOT NULL
);
CREATE TABLE public.dedup_sources (
    id bigint NOT NULL,
    name text NOT NULL,
    bookmark text
);
CREATE SEQUENCE public.dedup_sources_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.dedup_sources_id_seq OWNED BY public.dedup_sources.id;
CREATE TABLE public.dedup_texts (
    id bigint NOT NULL,
    digest bytea NOT NULL,
    normal text NOT NULL,
    vector bytea NOT NULL
);
CREATE SEQUENCE public.dedup_texts_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.dedup_texts_id_seq OWNED BY public.dedup_texts.id;
CREATE TABLE public.dedup_verdicts (
    id bigint NOT NULL,
    digest bytea NOT NULL,
    a text NOT NULL,
    b text NOT NULL,
    same boolean NOT NULL
);
CREATE SEQUENCE public.dedup_verdicts_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.dedup_verdicts_id_seq OWNED BY public.dedup_verdicts.id;
ALTER TABLE ONLY public.dedup_changes ALTER COLUMN sequence SET DEFAULT nextval('public.dedup_changes_sequence_seq'::regclass);
ALTER TABLE ONLY public.dedup_chosen ALTER COLUMN id SET DEFAULT nextval('public.dedup_chosen_id_seq'::regclass);
ALTER TABLE ONLY public.dedup_records ALTER COLUMN id SET DEFAULT nextval('public.dedup_records_id_seq'::regclass);
ALTER TABLE ONLY public.dedup_sources ALTER COLUMN id SET DEFAULT nextval('public.dedup_sources_id_seq'::regclass);
ALTER TABLE ONLY public.dedup_texts ALTER COLUMN id SET DEFAULT nextval('public.dedup_texts_id_seq'::regclass);
ALTER TABLE ONLY public.dedup_verdicts ALTER COLUMN id SET DEFAULT nextval('public.dedup_verdicts_id_seq'::regclass);
INSERT INTO public.dedup_changes VALUES (1, 'aa908d0175372a64035335f7df912ea3', '\x');
INSERT INTO public.dedup_changes VALUES (2, '6c23951d40398d9967645743a1576936', '\x');
INSERT INTO public.dedup_changes VALUES (3, 'e2134a3c716dfb5f52f7b99f938ce6ca', '\x');
INSERT INTO public.dedup_changes VALUES (4, '574169096052870fd677483dbeb47972', '\x0800000000000000');
INSERT INTO public.dedup_changes VALUES (5, '42f0986dd597871bdcf899082822354d', '\x');
INSERT INTO public.dedup_changes VALUES (6, '455a88406ddd55db306325a0ef7f4381', '\x');
INSERT INTO public.dedup_changes VALUES (7, '28abcaea2cc8a29897d57ced37f88a5a', '\x');
INSERT INTO public.dedup_chosen VALUES (1, 5, '如何修改密码');
INSERT INTO public.dedup_records VALUES (1, 1, 1, 0, '怎么申请退款', 2, NULL, '怎么申请退款', '在订单页申请。', 'A-1');
INSERT INTO public.dedup_records VALUES (2, 2, 1, 1, '退款怎么申请', 2, NULL, '怎么申请退款', '在订单页申请。', 'A-1');
INSERT INTO public.dedup_records VALUES (3, 3, 1, 2, '怎么开发票', 3, NULL, '怎么开发票', '在发票中心申请。', 'A-2');
INSERT INTO public.dedup_records VALUES (4, 4, 2, 0, '怎麼改密碼？', 2, '一月', NULL, NULL, NULL);
INSERT INTO public.dedup_records VALUES (5, 5, 2, 1, '如何修改密码', 3, '一月', NULL, NULL, NULL);
INSERT INTO public.dedup_records VALUES (6, 6, 2, 2, '怎么修改密码', 4, '一月', NULL, NULL, NULL);
INSERT INTO public.dedup_records VALUES (7, 6, 2, 3, '怎么修改密码', 5, '一月', NULL, NULL, NULL);
INSERT INTO public.dedup_records VALUES (8, 7, 3, 1, 'How do I log in?', 1, NULL, NULL, NULL, NULL);
INSERT INTO public.dedup_settings VALUES ('format', '1');
INSERT INTO public.dedup_settings VALUES ('model_hash', '56e58adb80330935ff069eb56820bd0c5bfdabdfdc72c124d412d5771a74f4b2');
INSERT INTO public.dedup_settings VALUES ('model_location', 'bundled');
INSERT INTO public.dedup_settings VALUES ('dimensions', '256');
INSERT INTO public.dedup_sources VALUES (1, 'faq.csv', NULL);
INSERT INTO public.dedup_sources VALUES (2, 'log.xlsx', NULL);
INSERT INTO public.dedup_sources VALUES (3, '<api>', NULL);
INSERT INTO public.dedup_texts VALUES (1, '\x49710ff3afc5fb289a5446a56b04fa67', '怎么申请退款', '\xb43526b5b72c8530c8aec3b09ca8c2adc0aef22c6828aca81929ca30c1b06c2a122eebb18aab0a2c472a9f2b9a2ab8ac509e1caf1931f528eaa69ca9d29a7faad1aaee2aaa2919a53d2dc013fe2a229f19ab432f4cab3a2b26ae02232a9822acf22e5e2601a6dda1232c362de1a2e79eca26909e6cada2a4032a032f019419a713261ba662ac4aa350a424aad1a69421652a0325c32a80284918ab250aad9caa1e2dae24cda4e625139f49a40a29e1a809abe92b4926722c6ba16ea2c9a2cba2759e2fab70235b2988200029ed21fc211aa6c8223ca81aacc8a9969bb2913e1be525319e8f215b23c12ab72161a15f2591a88720622106a72b976593e3a2d92830a91516ff225823742b90a6e59f8d2aaea9302a3f2cdea9e79fa12d1a2e6b276ea6fb99c42b2230a12975aa7dadee23d32453a887abb9991fa8072c9025d9241da2e9a699a3462353ad3525e0195324c82c7f2d002c2fa1d2a5429fc2a88b15d12bdb9f962530248c28b52a84aa49a6d2a8472861a6f0a559ab4926651fdf9674af432a0129ad2ee5acf39f3420962551a34324e1282b2c4eac65a51626589e69aa14aa352d4c2cb62d9aa8b72da8a4fd111d19962813b0cca9fe2c922ac4a5a4ad07a8b2a0101fc6aba4ad41abb128afa89f2d3f2cdf2a80ac742be0a65fac4e2964a23aac762b16a62a30322574ae5c2df02504280bae482a58a3e09d3721');
INSERT INTO public.dedup_texts VALUES (2, '\xf3310b5f5c522e02b813dc691fd3f582', '退款怎么申请', '\x91353db5072d723020ae43b135a542ad95ae072e0c2866a54e26623008b0a929112ec9b162ac9f295027c32df328faabc19fe9aefc30a9293ea5fcab15a6fcab86acd22a1a2a6fa6da2c7a1cfd29ca94a4ac4c2f44abdd2ba4ad059f059720ad0e2f75277c9bf8205c2cc42c02a4cb9958269ca23eae18a6bf2a8b2ec61836a9c923a6a71eacc0a4eaa306aca3a67224222a6b23ab2b8a2834995426f4ac4aabb62dcb2589a27e23a99cc49a1428a8a919ab262b2d27e62c6ca442a37da649a58c991aac0324932a5b1fda28a31ea720c3a497200ea712ac62a99b9c0ca0771f5e25f49d1221ea24bf2ac722bba44527a6a7681ff2152da7969def9881a059287fadc41e56a8da24d12bbb258c98a029caa89b2a7d2b291af7aa122db42939288dac60aac1219a2fb62d89a985a8222567a7d0a89fae5caafcac122bb0a6fb257babaaaca3a0d12434a85326aaa9a62153268a28aa2242ab68ac25294bada31ed72a6ca2092459256727c629a2975ca78c21e426e82507a7b8ab842c3422f59ed3ae75812428cd2a5eacf8aa02a9592c5fa08821592d562b99abdb262b27412969942ca9f627222fd02d81a7272d49a2979cc31f72a27dafe7a8202d292e7f2615adf1ac24abdd2acdaa15ad4caa0ea229a9c7287d2ba61cfaab962e46a5c0a4c12965a433a47f2a78acaa2f522360aa7a2d6f2c852896a9b307daa479a1442b');
INSERT INTO public.dedup_texts VALUES (3, '\xe423881b676fec1b772c6f5cb6f1af4f', '怎么开发票', '\x6431c7b480b15230ec2e91a5d02447ad442e322c26a86aaebe2d782d89ae9ea971a56aacf22a24a74f1cabb1e830b4b2a8af4019e72efbace92bbda9b2afea2d962b36a2112f703021ad312885aac42f21a7472ae52dbe218a95b919c9a6082b41a979307022f7284e27a424632c43a6842d212af5a513a9a318362f4b9a03a1e31fababf12a81262aa9c32572296b2e25a4232d3c2d9928f2a8ac24912afa2818a40eac5827a8ae6aa9c4a15fa6d0a7b028d9244ca75c2407b088aab0299d19e89e8ea0e39c24ab0f1d06adff21bf29c12b22a1b79b41218e99d6a25da5b026099fa4a8dc2704a4452922aad1a87d28b5a8601c60a1b6a63126da26192658a46cad24a89e2c0b2af92437a0dca449a99eac45a60b23aeae74272aa84fab3d9611aac22c4b2a9ea819a36d2503a4732d582cdbabf39cc9ab982d429b632bee27e8ac79aa7427d22c50a819acdbab35ade8aa5f2e7e1f5729462449a25b2e45a87a245cad112af39cc8258725d92e13255427f129152cacae8ca5dba713a5e61d07a6cda29d2b2a282c2a57a9bda88c2571a83d23aa2a5b24582c582c6a1eae2b9926bd2817a1ea9fe5164d250e3087a5acab19ac162d8b23ba147e1f93a40e30f9248dab3a883720c4a690a870ab4c2ac62a259a99a6e61d77aa84a985a9ea9f762e92a59da46c2f45a65e2fec255eaf172193a495212c2afda6e8ac4ea932ac');
INSERT INTO public.dedup_texts VALUES (4, '\x849517f5ec1fd6b0ee3a49aa01ea7ccf', '怎么改密码', '\xa03094ad6fac2d30ffaf92b04ab471b0a0ae11adf02f2aad63a806a64db01c2dbb2ad3ac81ac332ca71dca22a82e8627d5243a9f9d2f442faa29d42fd228a79eab2b043137b16c2ddb206515ed24d928e62d1924e4ad7bae54a47daf1caf8a2acdae702eeead542db5ad672a882825a996319225e4ad5c2c5ba14a28d72d01ac0cafada42ea8f92bd2925ca46b2fab2821279e2e82a568aff8a2a5a7712711a84e2873a9db2b5d27519b5e2814248c291f282babcca28325a7a8c2a9ad1c81a7122684a664a862216ba110a8a1a27fa9a3a44491fd2164a54327a82cd020881f46a8f3238ca4e1204525c3aa64a1202603214a98c6a53027822a97244b24802567a2df98ba2ce524222ac3a179ad9fae27ad54ad88ad26a54a2118a795a8cca71e2cb3b097893b2f1b2458a4f6a85224282e3dac6e289faeea289aa877ac5320b2ad90a705a68cab08a900294729f6a80723c2a832a8962c581e76a8a5a9542a61250f2b562a0e2aeaa8cc27aea927a4efa69d2ac2203f2796ac042ea91ceaa4069d31b0c8254b2d812a9709d1adac1d692a50a88fa465ad4e927628e2ab6ea86f21d726d12d4d2bba2cc8aa95a854ad1a98bb29479e012d9c9dbbaa479e9ea553a0c41a9c1aaea9752c0029c2a0c32125ad9d2a68aebaacc3a15224e0a431ad85ac522418a2b4ab49203b2fa39e02a4519d05a6ca8e07289c9ab5236b2b2724');
INSERT INTO public.dedup_texts VALUES (5, '\xd126875ff0d1692161771cb9b0e69fd1', '如何修改密码', '\x563197ab91ae3b308fae78af4bb4d8b0c2ae4dab5b2f82ac31aad0a4eab06b2d002c8dadfaac1b2c271f5a26eb2d5728582448a30630ae2fa92b32307429f19a382bf7306eb1e32d561cfb2124274b29ec2d5120adae42aec9a3f7aeb8afba2b32ae5a2de1ad242c21ae7e2a6e2870a66731922471ad182c099e0627662d17abf5ae10a14ea6cb2c811dfe9e682ee6287323c62ec2a51db0eb9ed5a5fc2779a6e0273eac0c2abb270ea349287b24342a8928d5aa45a44a25b7a8d3a84a1d54a82f240da55fa8eb1863a02ea670a189a89aa4241cad1e959f17240c2c250da51d31a8f2227f9d3e179b265eaa8e9ca826fc2199a083a32e28c729d724e82545266623092a292b16a5e224d1a910a886a9caa316ae12aac31f7ea6aba5119a0ea8d8299fa927280c28efa7521e4f28eda68c2de2aa052efdab0c1d9a26bc28f69465a60cac8aac69a39eace0269e1cf1a92fa2a328b8ab9e289e2810238e1e75ab122660273b27bd28fc250c2f4f22b1acd92646281d2c9aa17eae132dc7a7af1b17a940a38124352da62c34ace2adeca89c2af0a055acf5a825a9a5ab6dacd21ad1a98724242971a92e2cc4ad5caf34afdca8972ddea4d61c71264bac15aa15aa6f2dee2e4221a2ab262e242c39a8a328a5ae9425ebabbea0fdaadcaba2ab1cacbcab5ea3222159aa342caf1f9ea95b2cca23baaa71a14f2af2adbca824a81a2c');
INSERT INTO public.dedup_texts VALUES (6, '\xa08e30d590795bad2eb972a0b6994c5b', '怎么修改密码', '\x26314eace9ad413063afbeaf57b48fb0d1ae13ace72fa5ace9a9dfa5bab0342dae2b2eadadac292c2220bb24c82d98282a263b9ccc2fac2f272b4130ff286e9e3a2b073160b1b72db61ecb1e0f260e2ae02dd92149aea6ae9ba123afd6af5d2b87aea42d90ad862c08ae222b5b292fa837318f24a0ad632c01a2fc27622df4aa12afbea248a5882c301985a0832efd28b724a42e59a615b029a215a58b264ba7a2273cac852a0628a2a0192832248f298128d0aa83a4f7255aa901a9371e35a87e24fca492a8381ac49c0aa716a1cda7cba4811dce1feba0b924132cd51ae41e9ba8b7245da0971cf226f0a9ea9def26b7219ca0f7a22d28be29c92498258e256728b62c8e25051ffc9c56a9641c6cadfba6a1aeb6acd8a23d1f18ab04a82dac9e2df8ac1629732d0e2204a48a2979242a2956a1af2e6cad3c2cd2189fa678a6f7acf4a31fac18aa2bac7b9f341841ac9a237515aca40b2c662af429929c8e20fca694a71e282f8f88a8762ef028dea944ab1997c2202aa403aeeb2c9ea8129fe6a84fa8a6a6a12c3a29d4ac09af91a78a2908a8c9adb7ac7a98f4a979ad84a602a6d3aaed27cc23b72a7da8bfaeb9abf3a93a27131c3628b0a9cfa907a9b7aa78267d287b2824a7e72d452c18aa702d5bae5a28f2a828acf0aaaca422ab84ae5aacaca4ae9e66ad0729ec2b6daa012c9693a5aa542886287ba88a251924b42d');
INSERT INTO public.dedup_texts VALUES (7, '\x8ced4c13520882119af5c287a5f94de2', 'how do i log in', '\x57b68da6bdaed03148a670b02721a2ab48a946a891289b2b892f803167ad6c281fae3fac0c2ab4a947accba595aad79e10ac3d1a3d221027ff28862afbaec2b06129ee2864a6fb207da569aa2497fda3f9a309a438a447277da97b2d1ca9bd20f82a8b2a26ab3a29dba2e2aac4a39a1c6b1be4aa099fe0a907a57aaafb2d922ee11ca4ac932ad01e0b19302676aecc2d342b802402aa4da30710e4a801267b29e5a852aa7aa684ab7a202ba43629d0284dabe9a9132d0024bb28d99e1b29f3145fad91ac84275a28f69677a7d7252026eba74fa002ab4e22361ac82815281190af225424620312288ba661280a2cdd223ea899a5502bc1a6809e4c18cd247ea17e2941ae099629a4442e37a6782e85288ca84b1cc2a55ca4582904242c2c34274926f0abf7ae642395ac82a810a9891e44a678280f245d9aac9e4d1b5aaad62fab294c26b82507a7d9283da3a8a9942445298d2ddc9e76a9a11e4a28e82a2ea5af2dc72c27a4c228462b119cc62b2a2c58a85f2827257b203d27a42ba1a902ac0d1ccaa839a90711e423f0a234ab5826d7268d2d2126982ac12d64247e2b981472268cac32a9942851a558a8562468adb02a4ba5e5a824286c2091ac39acff2cf22a2cad0f28b023041e7625b92b642dfa2468ac272d622718aad229552ac626ca22af29d99fd0265ba5f3a559a36dad38a697a14f27502977249a9d0927ffa2');
INSERT INTO public.dedup_verdicts VALUES (1, '\x340a2271ec7e83fcb8a5512544bbf7df', '怎么申请退款', '钱还我', true);
INSERT INTO public.dedup_verdicts VALUES (2, '\x2255ef1e97403e03a2dcbb20bca57145', '怎么开发票', '怎么改发票', false);
SELECT pg_catalog.setval('public.dedup_changes_sequence_seq', 7, true);
SELECT pg_catalog.setval('public.dedup_chosen_id_seq', 1, true);
SELECT pg_catalog.setval('public.dedup_records_id_seq', 9, true);
SELECT pg_catalog.setval('public.dedup_sources_id_seq', 3, true);
SELECT pg_catalog.setval('public.dedup_texts_id_seq', 8, true);
SELECT pg_catalog.setval('public.dedup_verdicts_id_seq', 2, true);
ALTER TABLE ONLY public.dedup_changes
    ADD CONSTRAINT dedup_changes_pkey PRIMARY KEY (sequence);
ALTER TABLE ONLY public.dedup_chosen
    ADD CONSTRAINT dedup_chosen_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.dedup_chosen
    ADD CONSTRAINT dedup_chosen_text_id_key UNIQUE (text_id);
ALTER TABLE ONLY public.dedup_records
    ADD CONSTRAINT dedup_records_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.dedup_settings
    ADD CONSTRAINT dedup_settings_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.dedup_sources
    ADD CONSTRAINT dedup_sources_name_key UNIQUE (name);
ALTER TABLE ONLY public.dedup_sources
    ADD CONSTRAINT dedup_sources_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.dedup_texts
    ADD CONSTRAINT dedup_texts_digest_key UNIQUE (digest);
ALTER TABLE ONLY public.dedup_texts
    ADD CONSTRAINT dedup_texts_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.dedup_verdicts
    ADD CONSTRAINT dedup_verdicts_digest_key UNIQUE (digest);
ALTER TABLE ONLY public.dedup_verdicts
    ADD CONSTRAINT dedup_verdicts_pkey PRIMARY KEY (id);
CREATE INDEX ix_dedup_records_source_id ON public.dedup_records USING btree (source_id);
CREATE INDEX ix_dedup_records_text_id ON public.dedup_records USING btree (text_id);
ALTER TABLE ONLY public.dedup_chosen
    ADD CONSTRAINT dedup_chosen_text_id_fkey FOREIGN KEY (text_id) REFERENCES public.dedup_texts(id);
ALTER TABLE ONLY public.dedup_records
    ADD CONSTRAINT dedup_records_source_id_fkey FOREIGN KEY (source_id) REFERENCES public.dedup_sources(id);
ALTER TABLE ONLY public.dedup_records
    ADD CONSTRAINT dedup_records_text_id_fkey FOREIGN KEY (text_id) REFERENCES public.dedup_texts(id);
